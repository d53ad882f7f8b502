#include "text/tokenizer/normalizer.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {

// Rewrites a text from its start to its end.
class NormalizedText::Pass {
 public:
  explicit Pass(std::string_view source) : source_(source) { text_.reserve(source.size() + 1); }

  std::string_view rest() const { return source_.substr(done_); }

  void keep(size_t size) { replace(size, rest().substr(0, size)); }

  void replace(size_t size, std::string_view replacement) {
    if (text_.size() + replacement.size() >= UINT32_MAX) fail("normalized, the text passes 4 GiB; send it in parts");
    text_ += replacement;
    done_ += size;
    if (replacement.size() != size) anchors_.push_back({text_.size(), done_});
  }

 private:
  friend NormalizedText;

  std::string_view source_;
  size_t done_ = 0;
  std::string text_;
  std::vector<Anchor> anchors_{{0, 0}};
};

namespace {

using Pass = NormalizedText::Pass;

int combining_class(utf8proc_int32_t code) { return utf8proc_get_property(code)->combining_class; }

// NFC leaves these alone, and none of them combines with what comes before it.
bool is_stable(char32_t code) { return code < 0x300 || (code >= 0x4E00 && code <= 0x9FFF); }

// The size of the first character with all after it that composition might join to it.
size_t cluster_size(std::string_view text) {
  const Character first = first_character(text);
  size_t size = first.size;
  while (first.state == Character::kValid && size < text.size()) {
    const Character next = first_character(text.substr(size));
    if (next.state != Character::kValid || is_stable(next.code)) break;
    size += next.size;
  }
  return size;
}

// The marks are sorted here because utf8proc's own NFC takes quadratic time over a long run of them.
std::string composed(std::string_view cluster) {
  std::u32string parts;
  while (!cluster.empty()) {
    const Character character = first_character(cluster);
    append_decomposition(character.code, parts);
    cluster.remove_prefix(character.size);
  }
  std::vector<utf8proc_int32_t> codes(parts.begin(), parts.end());
  for (auto run = codes.begin(); run != codes.end();) {
    run = std::find_if(run, codes.end(), [](auto code) { return combining_class(code) != 0; });
    const auto end = std::find_if(run, codes.end(), [](auto code) { return combining_class(code) == 0; });
    std::stable_sort(run, end, [](auto a, auto b) { return combining_class(a) < combining_class(b); });
    run = end;
  }
  constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), kOptions));
  std::string text;
  for (const auto code : codes) append_character(code, text);
  return text;
}

void compose_next(Pass& pass) {
  const Character first = first_character(pass.rest());
  const size_t size = cluster_size(pass.rest());
  if (first.state != Character::kValid || (size == first.size && is_stable(first.code))) {
    pass.keep(size);
  } else {
    pass.replace(size, composed(pass.rest().substr(0, size)));
  }
}

void lower_next(Pass& pass) {
  const Character character = first_character(pass.rest());
  if (character.state != Character::kValid) {
    pass.keep(character.size);
    return;
  }
  std::string lower;
  append_character(utf8proc_tolower(static_cast<utf8proc_int32_t>(character.code)), lower);
  pass.replace(character.size, lower);
}

void map_next(const CharacterMap& map, Pass& pass) {
  if (const auto rule = map.find(pass.rest(), CharacterMap::Prefer::kLongest)) {
    pass.replace(rule->size, rule->replacement);
  } else if (const Character character = first_character(pass.rest()); character.state == Character::kValid) {
    pass.keep(character.size);
  } else {
    pass.replace(1, "\uFFFD");
  }
}

// The `tokenizers` library replaces a whole grapheme of under six bytes by the shortest rule for its start, and maps
// any other character by character.
void map_next_grapheme(const CharacterMap& map, Pass& pass) {
  const auto replace_whole = [&](size_t size) {
    const auto rule = map.find(pass.rest().substr(0, size), CharacterMap::Prefer::kShortest);
    if (rule) pass.replace(size, rule->replacement);
    return rule.has_value();
  };
  size_t left = grapheme_size(pass.rest());
  if (left < 6 && replace_whole(left)) return;
  while (left > 0) {
    const size_t size = first_character(pass.rest()).size;
    if (!replace_whole(size)) pass.keep(size);
    left -= size;
  }
}

bool starts_with_mark(std::string_view text, const Normalization& normalization) {
  return normalization.space_marks && text.starts_with(kSpaceMark);
}

// The size of the run at the start of `text` that becomes one space.
size_t gap_size(std::string_view text, Spacing spacing) {
  if (spacing == Spacing::kWords) return leading_space(text);
  return spacing == Spacing::kKeep ? 0 : std::min(text.find_first_not_of(' '), text.size());
}

bool needs_prefix(std::string_view text, const Normalization& normalization, bool starts_text) {
  const bool missing = !text.starts_with(' ') && !starts_with_mark(text, normalization);
  return normalization.prefix == SpacePrefix::kAlways ||
         (normalization.prefix == SpacePrefix::kWhereMissing && missing) ||
         (normalization.prefix == SpacePrefix::kStartIfMissing && missing && starts_text);
}

void respace(const Normalization& normalization, bool starts_text, Pass& pass) {
  const Spacing spacing = normalization.spacing;
  const bool trims = spacing == Spacing::kTrim || spacing == Spacing::kWords;
  if (trims) pass.replace(gap_size(pass.rest(), spacing), "");
  if (!pass.rest().empty() && needs_prefix(pass.rest(), normalization, starts_text)) pass.replace(0, " ");
  while (!pass.rest().empty()) {
    const std::string_view rest = pass.rest();
    if (starts_with_mark(rest, normalization)) {
      pass.replace(kSpaceMark.size(), " ");
    } else if (const size_t gap = gap_size(rest, spacing); gap > 0) {
      // A word that starts with a mark brings its own space.
      const bool has_mark = spacing == Spacing::kWords && starts_with_mark(rest.substr(gap), normalization);
      pass.replace(gap, has_mark || (trims && gap == rest.size()) ? "" : " ");
    } else if (spacing != Spacing::kKeep) {
      pass.keep(first_character(rest).size);
    } else {
      pass.keep(std::min(rest.size(), normalization.space_marks ? rest.find(kSpaceMark) : rest.size()));
    }
  }
}

template <typename Choice>
Choice read_choice(const Metadata& metadata, std::string_view key, Choice usual,
                   std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  const auto name = metadata.text(key);
  if (!name) return usual;
  for (const auto& [known, choice] : choices) {
    if (known == *name) return choice;
  }
  fail("{} is {}, which is unknown; a newer Lamina may have it", key, quote(*name));
}

}  // namespace

Normalization read_normalization(const Metadata& metadata, Normalization usual) {
  // GGUF's keys are SentencePiece's settings. On other vocabularies they have no effect in other readers either.
  if (usual.space_marks) {
    if (metadata.flag("tokenizer.ggml.remove_extra_whitespaces").value_or(false)) usual.spacing = Spacing::kTrim;
    const auto map = metadata.integers("tokenizer.ggml.precompiled_charsmap");
    if (map && !map->empty()) usual.map.emplace(*map);
  }
  if (!metadata.flag("tokenizer.ggml.add_space_prefix").value_or(true)) usual.prefix = SpacePrefix::kNone;
  usual.prefix =
      read_choice(metadata, "tokenizer.lamina.space_prefix", usual.prefix,
                  {{"where_missing", SpacePrefix::kWhereMissing}, {"start_if_missing", SpacePrefix::kStartIfMissing}});
  usual.spacing = read_choice(metadata, "tokenizer.lamina.spacing", usual.spacing,
                              {{"collapse", Spacing::kCollapse}, {"words", Spacing::kWords}});
  usual.strip_end = metadata.flag("tokenizer.lamina.strip_end").value_or(false);
  usual.compose = metadata.flag("tokenizer.lamina.nfc").value_or(false);
  usual.map_graphemes = metadata.flag("tokenizer.lamina.map_graphemes").value_or(false);
  return usual;
}

NormalizedText::NormalizedText(std::string_view source, const Normalization& normalization, bool starts_text)
    : text_(source) {
  const auto rewrite = [this](const auto& advance) {
    Pass pass(text_);
    while (!pass.rest().empty()) advance(pass);
    rewritten_ = std::move(pass.text_);
    text_ = rewritten_;
    anchors_.push_back(std::move(pass.anchors_));
  };
  if (const auto& map = normalization.map) {
    rewrite([&](Pass& pass) { (normalization.map_graphemes ? map_next_grapheme : map_next)(*map, pass); });
  }
  if (normalization.compose) rewrite(compose_next);
  if (normalization.lowercase) rewrite(lower_next);
  if (normalization.strip_end) text_.remove_suffix(trailing_space(text_));
  rewrite([&](Pass& pass) { respace(normalization, starts_text, pass); });
}

size_t NormalizedText::source_offset(size_t offset) const {
  for (size_t left = anchors_.size(); left > 0; --left) {
    const auto& pass = anchors_[left - 1];
    const auto next =
        std::partition_point(pass.begin(), pass.end(), [&](const Anchor& anchor) { return anchor.text <= offset; });
    offset = next[-1].source + (offset - next[-1].text);
    if (next != pass.end()) offset = std::min(offset, next->source);
  }
  return offset;
}

}  // namespace lamina::tokenizer
