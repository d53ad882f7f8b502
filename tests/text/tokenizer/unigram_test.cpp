#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "support/text.h"
#include "text/tokenizer/vocabularies.h"

namespace lamina {
namespace {

using Scores = std::map<std::string, double>;

Sample scored(const std::string& model, const Scores& pieces, bool byte_fallback) {
  Sample sample = Sample().add({"<unk>"}, kUnknownToken).add({"</s>"}, kControlToken);
  sample.add(byte_fallback ? byte_tokens() : Texts(), kByteToken);
  for (const auto& [piece, score] : pieces) sample.add({piece}).scores.back() = score;
  return sample.add({}).set("tokenizer.ggml.model", model).set("tokenizer.ggml.unknown_token_id", int64_t{0});
}

Sample unigram(const Scores& pieces) { return scored("t5", pieces, false); }
Sample plamo(const Scores& pieces) { return scored("plamo2", pieces, true); }

// With a token for each letter, its tokens spell out the normalized text.
Sample letters() {
  return scored("t5", {{"▁", -1}, {"a", -1}, {"b", -1}}, true).set("tokenizer.ggml.add_space_prefix", true);
}

std::string normalized(const Sample& sample, std::string_view text) {
  const Tokenizer tokenizer = sample.tokenizer();
  std::string joined;
  for (const Token token : tokenizer.encode(text)) joined += tokenizer.piece(token);
  return joined;
}

Integers map_bytes(const std::vector<uint32_t>& cells, std::string_view replacements) {
  Integers bytes;
  const auto add = [&](size_t word) {
    for (int shift = 0; shift < 32; shift += 8) bytes.push_back(static_cast<int64_t>(word >> shift & 0xFF));
  };
  add(cells.size() * 4);
  for (const uint32_t cell : cells) add(cell);
  bytes.insert(bytes.end(), replacements.begin(), replacements.end());
  return bytes;
}

// Gives each node a block of 256 cells for its children.
Integers character_map(const std::map<std::string, std::string>& rules) {
  std::vector<uint32_t> cells(512);
  cells[0] = 256 << 10;
  std::string replacements;
  for (const auto& [from, to] : rules) {
    size_t node = 0;
    for (const unsigned char byte : from) {
      node ^= (cells[node] >> 10) ^ byte;
      if (cells[node] != 0) continue;
      cells[node] = (node ^ cells.size()) << 10 | byte;
      cells.resize(cells.size() + 256);
    }
    cells[node] |= 0x100;
    cells[node ^ (cells[node] >> 10)] = 1U << 31 | replacements.size();
    replacements.append(to) += '\0';
  }
  return map_bytes(cells, replacements);
}

Sample with_map(const Integers& bytes) { return letters().set("tokenizer.ggml.precompiled_charsmap", bytes); }

// Tries every cover.
double best_score(const Scores& pieces, std::string_view text) {
  double best = text.empty() ? 0 : -INFINITY;
  for (const auto& [piece, score] : pieces) {
    if (text.starts_with(piece)) best = std::max(best, score + best_score(pieces, text.substr(piece.size())));
  }
  return best;
}

TEST(Unigram, FindsTheBestCoverOnRandomVocabularies) {
  std::mt19937 random(4);
  const Texts alphabet = {"a", "é", "東"};
  for (int round = 0; round < 20; ++round) {
    Scores pieces = {{"a", -5}, {"é", -6}, {"東", -7}};
    while (pieces.size() < 20)
      pieces[alphabet[random() % 3] + random_text(random, alphabet, 3)] = -1.0 - double(random() % 9);
    for (const Sample& sample : {unigram(pieces), plamo(pieces)}) {
      const Tokenizer tokenizer = sample.tokenizer();
      for (int attempt = 0; attempt < 10; ++attempt) {
        const std::string text = random_text(random, alphabet, 10);
        const std::vector<Token> tokens = tokenizer.encode(text);
        double score = 0;
        for (const Token token : tokens) score += sample.scores[token];
        ASSERT_EQ(score, best_score(pieces, text)) << text;
        ASSERT_EQ(tokenizer.decode(tokens), text);
      }
    }
  }
}

TEST(Unigram, BreaksTiesAsEachFamilyDoes) {
  const Scores pieces = {{"a", -2}, {"aa", -3}};
  EXPECT_EQ(unigram(pieces).cut("aaa"), (Texts{"a", "aa"}));
  EXPECT_EQ(plamo(pieces).cut("aaa"), (Texts{"aa", "a"}));
}

TEST(Unigram, FusesUnknownCharactersAndClosesTheText) {
  const Sample sample = unigram({{"a", -1}, {"xa", -9}});
  EXPECT_EQ(sample.cut("a東x\xFFxa", {.add_special = true}), (Texts{"a", "<unk>", "xa", "</s>"}));
  EXPECT_EQ(sample.tokenizer().encode_with_offsets("a東xxa").ends, (std::vector<size_t>{1, 5, 7}));
}

TEST(Unigram, CoversALongRun) {
  const Scores pieces = {{"a", -2}, {"aaaa", -3}};
  for (const Sample& sample : {unigram(pieces), plamo(pieces)}) {
    EXPECT_EQ(sample.tokenizer().encode(repeated("a", 1 << 18)), std::vector<Token>(1 << 16, sample.id("aaaa")));
  }
}

TEST(Plamo, ChangesNothingAndFallsBackToBytes) {
  EXPECT_EQ(plamo({{" a", -1}, {"▁", -1}, {"b", -1001}, {"c", -999}}).cut(" a▁ébc", {.add_special = true}),
            (Texts{" a", "▁", "<0xC3>", "<0xA9>", "<0x62>", "c"}));
  expect_error(scored("plamo2", {}, false), "<0x00>");
}

TEST(Normalizer, TreatsSpacesAsTheFileSays) {
  const std::string text = "  a \t▁b  ";
  Sample sample = letters();
  EXPECT_EQ(normalized(sample, text), "   a \t b  ");
  EXPECT_EQ(normalized(sample.set("tokenizer.ggml.remove_extra_whitespaces", true), text), " a \t b");
  EXPECT_EQ(normalized(sample, "  "), "");
  sample.set("tokenizer.lamina.space_prefix", std::string("where_missing"));
  EXPECT_EQ(normalized(sample.set("tokenizer.lamina.spacing", std::string("words")), text), " a b");
  EXPECT_EQ(normalized(sample.set("tokenizer.lamina.spacing", std::string("collapse")), text), " a \t b ");
  EXPECT_EQ(normalized(sample.set("tokenizer.lamina.strip_end", true), "a \n"), " a");
  expect_error(sample.set("tokenizer.lamina.spacing", std::string("wide")), "wide");
}

TEST(CharacterMap, AppliesAsSentencePieceOrAsTokenizersDoes) {
  Sample sample =
      with_map(character_map({{"Ａ", "a"}, {"\x01", ""}, {"ª", "a"}, {"ª\u0302", "â"}, {"ｶ", "カ"}, {"ｶﾞ", "ガ"}}));
  const std::string text = "Ａ\x01ª\u0302ｶﾞ";
  EXPECT_EQ(normalized(sample, text + "\xFF"), " aâガ\uFFFD");
  EXPECT_EQ(sample.tokenizer().encode_with_offsets("ＡbＡ").ends, (std::vector<size_t>{0, 3, 4, 7}));
  EXPECT_EQ(normalized(sample.set("tokenizer.lamina.map_graphemes", true), text), " aaカﾞ");
}

TEST(CharacterMap, NamesDamage) {
  expect_error(with_map({4, 0}), "wrong size");
  expect_error(with_map({8, 0, 0, 0, 0, 0, 0, 0}), "wrong size");
  expect_error(with_map({4, 0, 0, 0, 256, 0, 0, 0}), "list of bytes");
  expect_error(with_map(map_bytes({0x100 | 5 << 10}, std::string(1, '\0'))), "past its end");
  expect_error(with_map(map_bytes({0x100 | 1 << 10, 1U << 31 | 1}, std::string(1, '\0'))), "past its end");
  expect_error(with_map(map_bytes({0x100 | 1 << 10, 1U << 31}, "a")), "does not end");
  expect_error(with_map(character_map({{"a", repeated("b", 200)}})), "128 bytes");
}

TEST(CharacterMap, TakesATrieWithACycle) {
  std::vector<uint32_t> cells(256);
  cells['a'] = 'a' << 10 | 'a';
  EXPECT_EQ(normalized(with_map(map_bytes(cells, "")), repeated("a", 20'000)), " " + repeated("a", 20'000));
}

TEST(CharacterMap, GivesOffsetsInOrderOrAnErrorWhateverTheBytes) {
  const Integers sound = character_map({{"a", "bb"}, {"ab", ""}, {"é", " "}});
  std::mt19937 random(5);
  int loaded = 0;
  for (int round = 0; round < 200; ++round) {
    Integers bytes = sound;
    for (int64_t& byte : bytes) {
      if (byte != 0 && random() % 16 == 0) byte ^= 1 << random() % 7;
    }
    Sample sample = with_map(bytes).set("tokenizer.lamina.map_graphemes", round % 2 == 0);
    sample.set("tokenizer.ggml.remove_extra_whitespaces", true);
    const std::string text = random_text(random, {"a", "b", "é", " ", "\u0301", "\xC3", {'\0'}}, 12);
    try {
      const std::vector<size_t> ends = sample.tokenizer().encode_with_offsets(text).ends;
      ASSERT_TRUE(std::is_sorted(ends.begin(), ends.end()) && (ends.empty() || ends.back() <= text.size()));
      ++loaded;
    } catch (const Error& error) {
      ASSERT_NE(std::string(error.what()).find("charsmap"), std::string::npos);
    }
  }
  EXPECT_GT(loaded, 20);
}

}  // namespace
}  // namespace lamina
