#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "support/text.h"
#include "text/tokenizer/split_rules.h"
#include "text/tokenizer/vocabularies.h"

namespace lamina {
namespace {

using tokenizer::find_split_rule;
using tokenizer::SplitStep;
using tokenizer::Splitter;

// The words, with a slash after each.
std::string split(const std::vector<SplitStep>& steps, std::string_view text) {
  std::string joined;
  for (const std::string_view word : Splitter(steps).split(text)) joined.append(word) += '/';
  return joined;
}

std::string split_by(const char* rule, std::string_view text) { return split(find_split_rule(rule).steps, text); }

// BPE by its definition. `rank` is negative for a pair that does not merge.
Texts merge_slowly(const std::string& word, auto rank) {
  Texts symbols;
  for (const char byte : word) symbols.push_back({byte});
  while (true) {
    size_t best = 0;
    int64_t best_rank = INT64_MAX;
    for (size_t i = 1; i < symbols.size(); ++i) {
      const int64_t candidate = rank(symbols[i - 1], symbols[i]);
      if (candidate >= 0 && candidate < best_rank) std::tie(best, best_rank) = std::pair(i, candidate);
    }
    if (best == 0) return symbols;
    symbols[best - 1] += symbols[best];
    symbols.erase(symbols.begin() + static_cast<ptrdiff_t>(best));
  }
}

int64_t place_in(const Texts& list, const std::string& text) {
  const auto found = std::find(list.begin(), list.end(), text);
  return found == list.end() ? -1 : found - list.begin();
}

TEST(Merging, AgreesWithTheDefinitionOnRandomVocabularies) {
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    Texts pieces = {"a", "b", "c"};
    Texts merges;
    while (merges.size() < 25) {
      const std::string left = pieces[random() % pieces.size()];
      const std::string right = pieces[random() % pieces.size()];
      if (left.size() + right.size() > 5 || place_in(merges, fmt::format("{} {}", left, right)) >= 0) continue;
      merges.push_back(fmt::format("{} {}", left, right));
      if (place_in(pieces, left + right) < 0) pieces.push_back(left + right);
    }
    const Tokenizer listed = byte_level(merges).tokenizer();
    const Tokenizer scored = sentence_piece(pieces).set("tokenizer.ggml.add_space_prefix", false).tokenizer();
    for (int i = 0; i < 40; ++i) {
      const std::string word = random_text(random, {"a", "b", "c"}, i % 2 == 0 ? 4 : 24);
      const auto cut = [&](const Tokenizer& tokenizer) {
        Texts texts;
        for (const Token token : tokenizer.encode(word)) texts.emplace_back(tokenizer.piece(token));
        return texts;
      };
      ASSERT_EQ(cut(listed),
                merge_slowly(word, [&](auto& a, auto& b) { return place_in(merges, fmt::format("{} {}", a, b)); }));
      ASSERT_EQ(cut(scored), merge_slowly(word, [&](auto& a, auto& b) { return place_in(pieces, a + b); }));
    }
  }
}

TEST(BytePairs, MergesWithinWords) {
  EXPECT_EQ(byte_level({"a Ġ", "Ġ a", "Ġa b"}).cut("a ab\n"), (Texts{"a", "Ġab", "Ċ"}));
}

TEST(BytePairs, TakesWholeWordsOnlyWhereTheRuleSays) {
  EXPECT_EQ(byte_level({"a b"}, "qwen2").add({"abc"}).cut("abc\nabc"), (Texts{"ab", "c", "Ċ", "ab", "c"}));
  EXPECT_EQ(byte_level({"a b"}, "llama-bpe").add({"abc"}).cut("abc\nabcc"), (Texts{"abc", "Ċ", "ab", "c", "c"}));
}

TEST(BytePairs, DropsAMissingByteBeforeMerging) {
  Sample sample = byte_level({"! !"});
  sample.types[4] = kUnusedToken;
  const Encoding encoding = sample.add({}).tokenizer().encode_with_offsets("!\4!a\4");
  EXPECT_EQ(encoding.tokens, (std::vector<Token>{256, 'a'}));
  EXPECT_EQ(encoding.ends, (std::vector<size_t>{3, 4}));
}

TEST(BytePairs, ComposesWhenAsked) {
  const Tokenizer tokenizer = byte_level({}).set("tokenizer.lamina.nfc", true).tokenizer();
  EXPECT_EQ(tokenizer.decode(tokenizer.encode("q\u0307\u0323 \u212B\xFF\u1100\u1161")),
            "q\u0323\u0307 \u00C5\xFF\uAC00");
  EXPECT_EQ(tokenizer.encode_with_offsets("e\u0301x").ends, (std::vector<size_t>{1, 3, 4}));
}

TEST(BytePairs, MergesCharactersForGemma4) {
  Sample sample = sentence_piece({"▁", "a", "東", "\n", "▁a", "a東", "a\n", "\n\n", "\n\n\n"});
  sample.set("tokenizer.ggml.merges", Texts{"a \n", "a 東", "▁ a", "\n \n"});
  sample.set("tokenizer.ggml.bos_token_id", int64_t{1}).set("tokenizer.ggml.add_bos_token", false);
  const auto cut = [&](const std::string& model, const std::string& rule) {
    return sample.set("tokenizer.ggml.model", model)
        .set("tokenizer.ggml.pre", rule)
        .cut("a a東 a\n\n\né", {.add_special = true});
  };
  const Texts gemma = {"<s>", "a", "▁", "a東", "▁a", "\n\n\n", "<0xC3>", "<0xA9>"};
  EXPECT_EQ(cut("gemma4", "default"), gemma);
  EXPECT_EQ(cut("gpt2", "granite-embed-multi-311m"), gemma);
  EXPECT_EQ(cut("gpt2", "sarvam-moe"), (Texts{"a", "▁", "a東", "▁a", "\n\n", "\n", "<0xC3>", "<0xA9>"}));
  EXPECT_EQ(sample.tokenizer().decode(sample.tokenizer().encode(" a é\n")), " a é\n");
}

TEST(BytePairs, DropsWhiteSpaceAndLowersCaseWhenAsked) {
  Sample sample = Sample().add({"é", "É", "b", "éb"}).set("tokenizer.ggml.merges", Texts{"é b"});
  sample.set("tokenizer.ggml.model", std::string("whitespace")).set("tokenizer.ggml.pre", std::string("whitespace"));
  EXPECT_EQ(sample.cut(" Éb é\u3000b"), (Texts{"É", "b", "é", "b"}));
  EXPECT_EQ(sample.set("tokenizer.ggml.normalizer.lowercase", true).cut("Éb"), Texts{"éb"});
}

TEST(Dna, GroupsBasesBetweenItsTags) {
  Sample sample = byte_level({"A C"}).set("tokenizer.ggml.model", std::string("hybriddna"));
  expect_error(sample, "<dna>");
  sample.add({"<dna>", "</dna>", "<oov>", "ACGTAC\uE000", "TGAAAA\uE000"});
  const std::string text = "AC<dna>acgtACNNNNNNTG</dna>x<dna>TG";
  EXPECT_EQ(sample.cut(text),
            (Texts{"AC", "<dna>", "ACGTAC\uE000", "<oov>", "TGAAAA\uE000", "</dna>", "x", "<dna>", "TGAAAA\uE000"}));
  const auto [tokens, ends] = sample.tokenizer().encode_with_offsets(text);
  EXPECT_EQ(ends, (std::vector<size_t>{2, 7, 13, 19, 21, 27, 28, 33, 35}));
  EXPECT_EQ(sample.tokenizer().decode(std::span(tokens).first(3)), "AC<dna>ACGTAC");
}

TEST(Rwkv, TakesTheLongestTokenOfEscapedBytes) {
  Sample sample = Sample().add({"<s>"}, kControlToken).set("tokenizer.ggml.model", std::string("rwkv"));
  sample.add({"a", "b", "ab", "abcd", "bc", "c", R"(\n\t\r)", R"(\\\')", R"(\xe6\x9d)", R"(\xb1)"});
  const std::string text = "abcabcd\n\t\r\\'東<s>";
  EXPECT_EQ(sample.tokenizer().encode(text, {.add_special = true}), (std::vector<Token>{3, 6, 4, 7, 8, 9, 10, 0}));
  EXPECT_EQ(sample.tokenizer().decode(sample.tokenizer().encode(text), true), text);
  for (const char* broken : {R"(a\)", R"(\x4)", R"(\x4g)"}) expect_error(Sample(sample).add({broken}), "broken escape");
}

TEST(SentencePiece, AddsASpaceAndFallsBackToBytes) {
  const Sample sample = sentence_piece({"▁a", "▁", "a"});
  EXPECT_EQ(sample.cut("a é</s>a"), (Texts{"▁a", "▁", "<0xC3>", "<0xA9>", "</s>", "▁a"}));
  EXPECT_EQ(sample.tokenizer().encode_with_offsets("é▁a").ends, (std::vector<size_t>{0, 1, 2, 6}));
  EXPECT_EQ(sample.cut(""), Texts());
}

TEST(SentencePiece, OrdersScoresOfBothSigns) {
  for (const auto& [high, low] : {std::pair(2.0, 1.0), {1.0, -1.0}, {0.0, -1.0}, {-1.0, -2.0}, {1e-9, -0.0}}) {
    Sample sample = sentence_piece({"▁", "a", "b", "c", "ab", "bc"});
    sample.scores[sample.id("bc")] = high;
    sample.scores[sample.id("ab")] = low;
    EXPECT_EQ(sample.add({}).cut("abc"), (Texts{"▁", "a", "bc"}));
  }
}

TEST(SentencePiece, FusesUnknownCharacters) {
  EXPECT_EQ(sentence_piece({"▁", "a"}, false).cut("xyaz"), (Texts{"▁", "<unk>", "a", "<unk>"}));
}

TEST(SentencePiece, AddsTheSpaceOnlyWhereTheFileSays) {
  Sample sample = sentence_piece({"▁a", "▁", "a"});
  EXPECT_EQ(sample.cut(" a<s>a"), (Texts{"▁", "▁a", "<s>", "▁a"}));
  sample.set("tokenizer.lamina.space_prefix", std::string("where_missing"));
  EXPECT_EQ(sample.cut(" a<s>a"), (Texts{"▁a", "<s>", "▁a"}));
  sample.set("tokenizer.lamina.space_prefix", std::string("start_if_missing"));
  EXPECT_EQ(sample.cut("a<s>a"), (Texts{"▁a", "<s>", "a"}));
}

TEST(WordPiece, CleansCutsAndTakesLongestPrefixes) {
  const Sample sample = word_piece({"▁un", "▁u", "able", "a", "▁,", "▁東", "▁京"});
  EXPECT_EQ(sample.cut("ÜNa\u200Bble,東京 unx\tua", {.add_special = true}),
            (Texts{"[CLS]", "▁un", "able", "▁,", "▁東", "▁京", "[UNK]", "▁u", "a", "[SEP]"}));
  const Tokenizer tokenizer = sample.tokenizer();
  EXPECT_EQ(tokenizer.encode_with_offsets("Ünable x").ends, (std::vector<size_t>{3, 7, 9}));
  EXPECT_EQ(tokenizer.decode(tokenizer.encode("unable  u", {.add_special = true})), "unable u");
  EXPECT_EQ(sample.cut("u" + repeated("a", 99)).size(), 100);
  EXPECT_EQ(sample.cut("u" + repeated("a", 100)), Texts{"[UNK]"});
}

TEST(WordPiece, KeepsCaseAndAccentsWhenCased) {
  Sample sample = word_piece({"▁É", "▁e"}).set("tokenizer.ggml.normalizer.lowercase", false);
  EXPECT_EQ(sample.cut("É e E"), (Texts{"▁É", "▁e", "[UNK]"}));
}

TEST(WordPiece, DecodesClosingSignsWithoutASpace) {
  const Tokenizer tokenizer = word_piece({"▁a", "b", "▁,", "▁!", "▁-"}).tokenizer();
  EXPECT_EQ(tokenizer.decode(tokenizer.encode("ab,a-a !")), "ab, a - a!");
}

TEST(SplitRules, CutAsPublished) {
  const std::string text = "I'LL  goHome 12345!\n\n";
  EXPECT_EQ(split_by("gpt-2", text), "I/'/LL/ / goHome/ 12345/!/\n\n/");
  EXPECT_EQ(split_by("smollm", text), "I/'/LL/ / goHome/ /1/2/3/4/5/!/\n\n/");
  EXPECT_EQ(split_by("llama-bpe", text), "I/'LL/ / goHome/ /123/45/!\n\n/");
  EXPECT_EQ(split_by("qwen2", text), "I/'LL/ / goHome/ /1/2/3/4/5/!\n\n/");
  EXPECT_EQ(split_by("gpt-4o", text), "I'LL/ / go/Home/ /123/45/!\n\n/");
  EXPECT_EQ(split_by("tekken", text), "I/'LL/ / go/Home/ /1/2/3/4/5/!\n\n/");
  EXPECT_EQ(split_by("superbpe", "a 1234567 123"), "a /1/234/567/ /123/");
  EXPECT_EQ(split_by("kimi-k2", "ab東京、c"), "ab/東京/、c/");
  EXPECT_EQ(split_by("gpt-2", "a\xFF\xC3 b"), "a/\xFF\xC3/ b/");
  EXPECT_THROW(find_split_rule("qwen"), Error);
}

TEST(SplitRules, TakeLongRuns) {
  for (const char* rule : {"default", "chameleon", "llama-bpe", "jais-2", "exaone-moe", "tiny_aya", "youtu", "kimi-k2",
                           "deepseek-llm", "afmoe", "viking", "laguna", "qwen35", "seed-coder", "deepseek-coder"}) {
    for (const char* unit : {"a", "A", " ", "7", "東", "a "}) {
      const std::string text = repeated(unit, 30'000) + "!";
      std::string joined = split_by(rule, text);
      std::erase(joined, '/');
      ASSERT_TRUE(joined == text) << rule << " on " << unit;
    }
  }
}

TEST(Splitter, HasEveryMode) {
  EXPECT_EQ(split({{"-", SplitStep::kIsolate}}, "a--b"), "a/-/-/b/");
  EXPECT_EQ(split({{"-", SplitStep::kCutBefore}}, "a--b"), "a/-/-b/");
  EXPECT_EQ(split({{"-", SplitStep::kCutAfter}}, "a--b"), "a-/-/b/");
  EXPECT_EQ(split({{"-", SplitStep::kDropMatches}}, "a--b"), "a/b/");
  EXPECT_EQ(split({{"-", SplitStep::kKeepMatches}}, "a--b"), "-/-/");
  EXPECT_EQ(split({{"(?=b)"}}, "abbc"), "a/b/bc/");
}

TEST(Splitter, ReadsOnigurumasSyntax) {
  EXPECT_EQ(split({{R"(\d{2}+)"}}, "12345"), "1234/5/");
  EXPECT_EQ(split({{R"([^a[bc]]+)"}}, "xyabcz"), "xy/abc/z/");
  EXPECT_EQ(split({{R"(\s)"}}, "a\u180E\u3000b"), "a\u180E/\u3000/b/");
  EXPECT_EQ(split({{R"(a\b)"}}, "a\u0301a!"), "a\u0301/a/!/");
  EXPECT_THROW(split({{"[a-z&&[^b]]"}}, ""), Error);
  EXPECT_THROW(split({{"(a"}}, ""), Error);
}

TEST(Splitter, GrowsItsStackButStopsRunawayPatterns) {
  EXPECT_EQ(Splitter({{"(?:a|bc)+"}}).split(repeated("a", 200'000)).size(), 1);
  EXPECT_THROW(split({{R"((a+)+\d)"}}, repeated("a", 60)), Error);
}

}  // namespace
}  // namespace lamina
