#include "engine/sampling/dry.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace lamina {
namespace {

constexpr double kLargestPenalty = 1e30;  // finite, so that DRY never bans the last token that a grammar allows

// For each shift, the length of the longest common end of `tokens` and of all but their last `shift`; 0 for no shift.
// This is the Z algorithm, read from the back.
std::vector<size_t> common_ends(std::span<const Token> tokens) {
  const auto back = tokens.rbegin();
  std::vector<size_t> lengths(tokens.size());
  size_t furthest = 0;  // the shift whose match reaches furthest back
  for (size_t shift = 1; shift < tokens.size(); ++shift) {
    const size_t reach = furthest + lengths[furthest];
    size_t length = shift < reach ? std::min(lengths[shift - furthest], reach - shift) : 0;
    while (shift + length < tokens.size() && back[length] == back[shift + length]) ++length;
    lengths[shift] = length;
    if (shift + length > reach) furthest = shift;
  }
  return lengths;
}

// Where the last breaker in a text ends; 0 if it has none.
size_t last_break(std::string_view text, std::span<const std::string> breakers) {
  size_t end = 0;
  for (const std::string& breaker : breakers) {
    if (const size_t start = text.rfind(breaker); start != text.npos) end = std::max(end, start + breaker.size());
  }
  return end;
}

// How many of the last tokens follow the last breaker, which may be spelled by several.
size_t unbroken_length(std::span<const Token> tokens, std::span<const std::string> breakers, const Spelling& spelling) {
  std::string text;
  std::vector<size_t> starts;
  for (const Token token : tokens) {
    starts.push_back(text.size());
    text += spelling(token);
  }
  return starts.end() - std::lower_bound(starts.begin(), starts.end(), last_break(text, breakers));
}

}  // namespace

void penalize_repetitions(std::span<float> logits, std::span<const Token> history, const SamplingSettings& settings,
                          const Spelling& spelling) {
  const std::span<const Token> recent = history.last(std::min(history.size(), settings.dry_window));
  if (recent.empty()) return;
  const std::vector<size_t> lengths = common_ends(recent);
  size_t limit = *std::max_element(lengths.begin(), lengths.end());
  if (spelling) {
    const std::span<const Token> tail = recent.last(std::min(recent.size(), limit + kLongestDryBreaker));
    limit = unbroken_length(tail, settings.dry_breakers, spelling);
  }

  std::unordered_map<Token, size_t> longest;
  for (size_t shift = 1; shift < recent.size(); ++shift) {
    const size_t length = std::min(lengths[shift], limit);
    if (length < settings.dry_allowed_length) continue;
    size_t& known = longest[recent[recent.size() - shift]];
    known = std::max(known, length);
  }
  for (const auto& [token, length] : longest) {
    if (static_cast<size_t>(token) >= logits.size()) continue;
    if (spelling && last_break(spelling(token), settings.dry_breakers) > 0) continue;
    const double penalty = settings.dry_multiplier * std::pow(settings.dry_base, length - settings.dry_allowed_length);
    logits[token] -= static_cast<float>(std::min(penalty, kLargestPenalty));
  }
}

}  // namespace lamina
