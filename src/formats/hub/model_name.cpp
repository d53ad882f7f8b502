#include "formats/hub/model_name.h"

#include <algorithm>

#include "base/error.h"

namespace lamina::hub {
namespace {

bool is_allowed(std::string_view word) {
  constexpr size_t kLongest = 96;
  constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.";
  const auto is_edge = [](char letter) { return letter != '-' && letter != '.'; };
  return !word.empty() && word.size() <= kLongest && word.find_first_not_of(kLetters) == word.npos &&
         is_edge(word.front()) && is_edge(word.back()) && word.find("--") == word.npos && word.find("..") == word.npos;
}

}  // namespace

ModelName ModelName::parse(std::string_view text) {
  std::string_view rest = text;
  for (const std::string_view site : {"https://", "huggingface.co/", "hf.co/"}) {
    if (rest.starts_with(site)) rest.remove_prefix(site.size());
  }
  const std::string_view repository = rest.substr(0, rest.find(':'));
  const std::string_view tag = rest.substr(std::min(repository.size() + 1, rest.size()));
  const size_t slash = repository.find('/');
  if (slash == repository.npos || !is_allowed(repository.substr(0, slash)) ||
      !is_allowed(repository.substr(slash + 1))) {
    fail("{} is not a model's name on the hub; write owner/name or owner/name:quant", quote(text));
  }
  return {std::string(repository), tag == "latest" ? "" : std::string(tag)};
}

}  // namespace lamina::hub
