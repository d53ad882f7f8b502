#include "text/tokenizer/splitter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "text/tokenizer/pattern_syntax.h"
#include "text/tokenizer/tokenizer.h"
#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {
namespace {

constexpr size_t kMostSteps = 32;
constexpr std::array<std::string_view, 5> kModeNames = {"isolate", "cut_before", "cut_after", "drop_matches",
                                                        "keep_matches"};

template <auto release>
struct Release {
  void operator()(auto* object) const { release(object); }
};
template <typename Object, auto release>
using Owned = std::unique_ptr<Object, Release<release>>;

std::string describe(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

// One thread's state for matching. Its limits on steps and stack grow with the text, so that a long run of one
// character passes and a pattern that backtracks without end does not.
class Matcher {
 public:
  explicit Matcher(size_t text_size) : text_size_(text_size) {
    if (!data_ || !context_) throw std::bad_alloc();
    pcre2_set_match_limit(context_.get(), std::min<size_t>(10'000'000 + 64 * text_size, UINT32_MAX));
  }

  // `text` is valid UTF-8. An empty match at `from` does not count.
  std::optional<ByteRange> find(const pcre2_code* code, std::string_view text, size_t from) {
    const int result = pcre2_match(code, reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                                   PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY_ATSTART, data_.get(), context_.get());
    if (result == PCRE2_ERROR_NOMATCH) return {};
    if (result == PCRE2_ERROR_JIT_STACKLIMIT && !stack_) {
      constexpr size_t kSmallestStack = size_t{1} << 20;
      stack_.reset(pcre2_jit_stack_create(kSmallestStack, kSmallestStack + 128 * text_size_, nullptr));
      if (!stack_) throw std::bad_alloc();
      pcre2_jit_stack_assign(context_.get(), nullptr, stack_.get());
      return find(code, text, from);
    }
    if (result < 0) fail("the tokenizer's split pattern cannot handle this text: {}", describe(result));
    const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(data_.get());
    return ByteRange{offsets[0], offsets[1]};
  }

 private:
  size_t text_size_;
  Owned<pcre2_match_data, pcre2_match_data_free> data_{pcre2_match_data_create(1, nullptr)};
  Owned<pcre2_match_context, pcre2_match_context_free> context_{pcre2_match_context_create(nullptr)};
  Owned<pcre2_jit_stack, pcre2_jit_stack_free> stack_;
};

// The size of the leading run of characters that are all valid, or all not.
size_t run_size(std::string_view text, bool valid) {
  size_t size = 0;
  while (size < text.size()) {
    const Character character = first_character(text.substr(size));
    if ((character.state == Character::kValid) != valid) break;
    size += character.size;
  }
  return size;
}

}  // namespace

class Splitter::Pattern {
 public:
  explicit Pattern(const SplitStep& step) : mode_(step.mode) {
    const std::string pattern = "(*LF)" + to_pcre2_syntax(step.pattern);
    int error = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                              PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C, &error, &offset,
                              nullptr));
    if (!code_) fail("the split pattern {} is not valid: {}", quote(step.pattern), describe(error));
    pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // where the system forbids it, PCRE2 interprets
  }

  void split(std::string_view text, Matcher& matcher, std::vector<std::string_view>& words) const {
    size_t done = 0;
    const auto cut = [&](size_t end, bool keep) {
      if (keep && end > done) words.push_back(text.substr(done, end - done));
      done = end;
    };
    for (size_t from = 0; from < text.size();) {
      const auto match = matcher.find(code_.get(), text, from);
      if (!match || match->end <= from) break;
      if (mode_ != SplitStep::kCutAfter) cut(match->begin, mode_ != SplitStep::kKeepMatches);
      if (mode_ != SplitStep::kCutBefore) cut(match->end, mode_ != SplitStep::kDropMatches);
      from = match->end;
    }
    cut(text.size(), mode_ != SplitStep::kKeepMatches);
  }

 private:
  Owned<pcre2_code, pcre2_code_free> code_;
  SplitStep::Mode mode_;
};

std::optional<std::vector<SplitStep>> read_split_steps(const Metadata& metadata) {
  const auto* patterns = metadata.texts("tokenizer.lamina.split_patterns");
  const auto* modes = metadata.texts("tokenizer.lamina.split_modes");
  if (!patterns) return {};
  if (patterns->size() > kMostSteps) fail("there are {} split patterns; the limit is {}", patterns->size(), kMostSteps);
  if (!modes || modes->size() != patterns->size())
    fail("tokenizer.lamina.split_modes needs one entry for each pattern");
  std::vector<SplitStep> steps;
  for (size_t i = 0; i < patterns->size(); ++i) {
    const auto* mode = std::find(kModeNames.begin(), kModeNames.end(), (*modes)[i]);
    if (mode == kModeNames.end()) fail("the split mode {} is unknown; a newer Lamina may have it", quote((*modes)[i]));
    steps.push_back({(*patterns)[i], static_cast<SplitStep::Mode>(mode - kModeNames.begin())});
  }
  return steps;
}

Splitter::Splitter(const std::vector<SplitStep>& steps) : patterns_(steps.begin(), steps.end()) {}
Splitter::~Splitter() = default;

std::vector<std::string_view> Splitter::split(std::string_view text) const {
  Matcher matcher(text.size());
  std::vector<std::string_view> words;
  std::vector<std::string_view> coarse;
  std::vector<std::string_view> fine;
  for (bool valid = true; !text.empty(); valid = !valid) {
    const std::string_view run = text.substr(0, run_size(text, valid));
    text.remove_prefix(run.size());
    if (run.empty()) continue;
    coarse = {run};
    for (size_t i = 0; valid && i < patterns_.size(); ++i) {
      fine.clear();
      for (const std::string_view piece : coarse) patterns_[i].split(piece, matcher, fine);
      coarse.swap(fine);
    }
    words.insert(words.end(), coarse.begin(), coarse.end());
  }
  return words;
}

}  // namespace lamina::tokenizer
