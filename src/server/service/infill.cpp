#include "server/service/infill.h"

namespace lamina::server {

// The order of Bavarian et al. (2022): prefix, suffix, middle. Other files go first, as Qwen2.5-Coder was trained.
std::vector<Token> infill_prompt(const Tokenizer& tokenizer, const Gap& gap) {
  using enum TokenRole;
  if (!tokenizer.token_for(kInfillPrefix) || !tokenizer.token_for(kInfillSuffix) ||
      !tokenizer.token_for(kInfillMiddle)) {
    throw Refusal(Status::not_implemented,
                  "the model has no tokens for filling in the middle; choose a code model that does");
  }
  std::vector<Token> prompt = tokenizer.encode("", {.add_special = true});
  if (!prompt.empty() && prompt.front() != tokenizer.begin_token()) prompt.clear();
  prompt.resize(std::min<size_t>(prompt.size(), 1));
  const auto add = [&](TokenRole role, const std::string& text) {
    if (const std::optional<Token> marker = tokenizer.token_for(role)) prompt.push_back(*marker);
    const std::vector<Token> tokens = tokenizer.encode(text, {.parse_special = false});
    prompt.insert(prompt.end(), tokens.begin(), tokens.end());
  };
  if (!gap.other_files.empty()) {
    if (tokenizer.token_for(kInfillRepository)) add(kInfillRepository, "project\n");
    for (const Gap::File& file : gap.other_files) add(kInfillSeparator, file.name + '\n' + file.text + '\n');
    if (tokenizer.token_for(kInfillSeparator)) add(kInfillSeparator, "file\n");
  }
  add(kInfillPrefix, gap.prefix);
  add(kInfillSuffix, gap.suffix);
  add(kInfillMiddle, "");
  return prompt;
}

}  // namespace lamina::server
