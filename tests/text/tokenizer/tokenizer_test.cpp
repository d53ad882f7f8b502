#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "base/error.h"
#include "support/text.h"
#include "text/tokenizer/text_stream.h"
#include "text/tokenizer/vocabularies.h"

namespace lamina {
namespace {

Sample chat_sample() {
  return byte_level({"< x", "<x >"})
      .add({"<|a|>", "<|a|>b"}, kControlToken)
      .add({"<t>", "  ", "<b>"}, kUserDefinedToken)
      .add({"[PAD]"}, kUnusedToken);
}

std::string stream(const Tokenizer& tokenizer, const std::vector<Token>& tokens, bool starts_text) {
  TextStream text_stream(tokenizer, starts_text);
  std::string text;
  for (const Token token : tokens) text += text_stream.push(token);
  return text + text_stream.finish();
}

TEST(AddedTokens, LeftmostLongestWins) {
  EXPECT_EQ(chat_sample().cut("<<|a|>b<|a|>   <t>"), (Texts{"<", "<|a|>b", "<|a|>", "  ", "Ġ", "<t>"}));
}

TEST(AddedTokens, ControlTokensCanBeLeftAsText) {
  EXPECT_EQ(chat_sample().cut("<|a|><t>", {.parse_special = false}), (Texts{"<", "|", "a", "|", ">", "<t>"}));
}

TEST(AddedTokens, PlainRangesHoldVocabularyButNoMarkers) {
  const auto cut = [](std::string_view text, const std::vector<ByteRange>& plain) {
    return chat_sample().cut(text, {.plain = plain});
  };
  EXPECT_EQ(cut("<t><t>  <b><t>", {{3, 11}}), (Texts{"<t>", "<", "t", ">", "  ", "<b>", "<t>"}));
  EXPECT_EQ(cut("<t>", {{0, 1}}), (Texts{"<", "t", ">"}));
  EXPECT_EQ(cut("<t>", {{2, 3}}), (Texts{"<", "t", ">"}));
  EXPECT_EQ(cut("<t>", {{1, 1}}), Texts{"<t>"});
  EXPECT_EQ(cut("<|a|>b", {{5, 6}}), (Texts{"<|a|>", "b"}));
}

TEST(AddedTokens, MayBeMarkersWithoutBrackets) {
  const std::vector<ByteRange> plain = {{0, 1}};
  for (const std::string marker : {"◁think▷", "｜DSML｜"}) {
    const Sample sample = byte_level({}).add({marker}, kUserDefinedToken);
    EXPECT_EQ(sample.cut(marker), Texts{marker});
    EXPECT_EQ(sample.cut(marker, {.plain = plain}).size(), marker.size());
  }
}

TEST(AddedTokens, MergesNeverMakeAMarker) {
  const std::vector<ByteRange> plain = {{0, 6}};
  const Sample sample = sentence_piece({"▁", "<", "s", "t", ">", "<s", "<t"}).add({"<t>"}, kUserDefinedToken);
  EXPECT_EQ(sample.cut("<s><t>", {.plain = plain}), (Texts{"▁", "<s", ">", "<t", ">"}));
  Sample whole = byte_level({"< |"}, "llama-bpe").add({"<|>"}, kControlToken);
  EXPECT_EQ(whole.cut("<|>", {.parse_special = false}), (Texts{"<|", ">"}));
}

TEST(AddedTokens, SwallowWhiteSpace) {
  Sample sample = chat_sample();
  sample.set("tokenizer.lamina.lstrip_token_ids", Integers{sample.id("<t>")});
  sample.set("tokenizer.lamina.rstrip_token_ids", Integers{sample.id("<|a|>")});
  const std::string text = "x\u3000\n<t> <|a|>\n y";
  EXPECT_EQ(sample.cut(text), (Texts{"x", "<t>", "Ġ", "<|a|>", "y"}));
  EXPECT_EQ(sample.tokenizer().encode_with_offsets(text).ends, (std::vector<size_t>{1, 8, 9, 16, 17}));

  Sample phi = sentence_piece({"▁a", "▁", "a"}).add({"<|user|>"}, kControlToken);
  EXPECT_EQ(phi.set("general.name", std::string("Phi 3 Mini")).cut("<|user|>\na"), (Texts{"<|user|>", "▁a"}));
}

TEST(Tokenizer, AddsOpeningAndClosingTokensOnce) {
  Sample sample = sentence_piece({"▁a", "▁", "a"});
  EXPECT_EQ(sample.cut("a", {.add_special = true}), (Texts{"<s>", "▁a"}));
  sample.set("tokenizer.ggml.add_eos_token", true);
  for (const char* text : {"a", "<s>a", "a</s>", "<s>a</s>"}) {
    EXPECT_EQ(sample.cut(text, {.add_special = true}), (Texts{"<s>", "▁a", "</s>"}));
  }
  EXPECT_EQ(sample.tokenizer().encode_with_offsets("a", {.add_special = true}).ends, (std::vector<size_t>{0, 1, 1}));
  sample.set("tokenizer.lamina.opening_token_ids", Integers{0, 1});
  EXPECT_EQ(sample.cut("", {.add_special = true}), (Texts{"<unk>", "<s>", "</s>"}));
}

// The tokens of "a" and "b" as a pair, with | where the second segment starts.
std::string pair_of(const Sample& sample) {
  const Tokenizer tokenizer = sample.tokenizer();
  const auto [tokens, second_segment] = tokenizer.join_pair(tokenizer.encode("a"), tokenizer.encode("b"));
  Texts texts;
  for (const Token token : tokens) texts.push_back(sample.tokens.at(token));
  texts.insert(texts.begin() + static_cast<ptrdiff_t>(second_segment), "|");
  return std::accumulate(texts.begin(), texts.end(), std::string());
}

TEST(Tokenizer, JoinsAPair) {
  EXPECT_EQ(pair_of(word_piece({"▁a", "▁b"})), "[CLS]▁a[SEP]|▁b[SEP]");
  Sample sample = sentence_piece({"▁a", "▁b"}).set("tokenizer.ggml.seperator_token_id", int64_t{2});
  EXPECT_EQ(pair_of(sample), "<s>▁a▁b|");
  EXPECT_EQ(pair_of(sample.set("tokenizer.ggml.add_eos_token", true)), "<s>▁a</s></s>▁b</s>|");
  EXPECT_EQ(pair_of(sample.set("tokenizer.ggml.add_sep_token", false)), "<s>▁a</s>▁b</s>|");
  sample.set("tokenizer.lamina.pair_token_ids", Integers{1, kFirstText, 1, kSecondText});
  EXPECT_EQ(pair_of(sample.set("tokenizer.lamina.second_segment", int64_t{2})), "<s>▁a|<s>▁b");
  EXPECT_THROW(pair_of(sample.set("tokenizer.lamina.pair_token_ids", Integers{})), Error);
  for (const Integers& ids : {Integers{kFirstText}, {kFirstText, kFirstText}, {kFirstText, 999, kSecondText}}) {
    expect_error(sample.set("tokenizer.lamina.pair_token_ids", ids), "pair_token_ids");
  }
}

TEST(Tokenizer, FindsRolesByKeyOrSpelling) {
  Sample sample = sentence_piece({"▁<PRE>", "a"}).add({"<mask>", "<|fim_suffix|>", "<|file_sep|>"}, kControlToken);
  sample.set("tokenizer.ggml.middle_token_id", sample.id("a"));
  const Tokenizer tokenizer = sample.tokenizer();
  EXPECT_EQ(tokenizer.token_for(TokenRole::kMask), sample.id("<mask>"));
  EXPECT_EQ(tokenizer.token_for(TokenRole::kInfillPrefix), sample.id("▁<PRE>"));
  EXPECT_EQ(tokenizer.token_for(TokenRole::kInfillSuffix), sample.id("<|fim_suffix|>"));
  EXPECT_EQ(tokenizer.token_for(TokenRole::kInfillMiddle), sample.id("a"));
  EXPECT_EQ(tokenizer.token_for(TokenRole::kInfillRepository), std::nullopt);
  EXPECT_TRUE(tokenizer.ends_generation(static_cast<Token>(sample.id("<|file_sep|>"))));
  EXPECT_EQ(sample.set("tokenizer.ggml.mask_token_id", int64_t{7}).tokenizer().token_for(TokenRole::kMask), 7);
  expect_error(sample.set("tokenizer.ggml.suppress_tokens", Integers{999}), "suppress_tokens");
}

TEST(Tokenizer, KnowsWhatEndsGeneration) {
  const auto stops = [](const Sample& sample) {
    const Tokenizer tokenizer = sample.tokenizer();
    Texts texts;
    for (Token token = -1; token <= std::ssize(sample.tokens); ++token) {
      if (tokenizer.ends_generation(token)) texts.push_back(sample.tokens.at(token));
    }
    return texts;
  };
  Sample sample = byte_level({}).add({"</s>", "<|endoftext|>", "<|im_end|>"}).add({"<a>", "<|end|>"}, kControlToken);
  EXPECT_EQ(stops(sample), Texts{"<|end|>"});
  sample.set("tokenizer.chat_template", std::string("{{ x }}<|im_end|>"));
  sample.set("tokenizer.ggml.eot_token_id", sample.id("<a>")).set("tokenizer.lamina.end_token_ids", Integers{'x'});
  EXPECT_EQ(stops(sample), (Texts{"x", "<|im_end|>", "<a>", "<|end|>"}));
  EXPECT_EQ(stops(byte_level({}).add({"<|end|>", "<|return|>"}, kControlToken)), Texts{"<|return|>"});
}

TEST(Tokenizer, DecodesWhatItEncodes) {
  const Texts fragments = {"a",   "b",    " ",     "  ",  "\n",   "é",        "東",   "🙂",   "7", "<t>",
                           "<s>", "</s>", "<|a|>", "<x>", "\xFF", "\xE6\x9D", "\x80", {'\0'}, "'s"};
  const Sample pieces = sentence_piece({"ab", "▁▁", "▁a", "▁", "a", "b", "東"}).add({"<t>"}, kUserDefinedToken);
  std::mt19937 random(2);
  for (const Sample& sample : {chat_sample(), pieces}) {
    const Tokenizer tokenizer = sample.tokenizer();
    for (int round = 0; round < 300; ++round) {
      const std::string text = random_text(random, fragments, 12);
      const auto [tokens, ends] = tokenizer.encode_with_offsets(text);
      ASSERT_EQ(tokenizer.decode(tokens, true), text);
      for (size_t i = 0; i < tokens.size(); ++i) {
        ASSERT_EQ(tokenizer.decode(std::span(tokens).first(i + 1), true), text.substr(0, ends.at(i)));
      }
      const std::vector<ByteRange> all = {{0, text.size()}};
      ASSERT_EQ(tokenizer.decode(tokenizer.encode(text, {.plain = all})), text);
    }
  }
}

TEST(Tokenizer, MergesALongRun) {
  EXPECT_EQ(byte_level({"a a", "aa aa"}).tokenizer().encode(repeated("a", 1 << 18)), std::vector<Token>(1 << 16, 257));
}

TEST(Tokenizer, HasNoTextForUnusedOrAbsentTokens) {
  const Sample sample = chat_sample();
  const std::vector<Token> tokens = {-1, 'a', static_cast<Token>(sample.id("[PAD]")), 9999};
  EXPECT_EQ(sample.tokenizer().decode(tokens, true), "a");
}

TEST(Tokenizer, NamesWhatIsWrongWithAFile) {
  expect_error({}, "no tokenizer");
  expect_error(chat_sample().set("tokenizer.ggml.model", std::string("t6")), "t6");
  expect_error(byte_level({}, "novel"), "novel");
  expect_error(chat_sample().set("tokenizer.ggml.tokens", Texts()), "tokenizer.ggml.tokens");
  expect_error(chat_sample().set("tokenizer.ggml.token_type", Integers{1}), "token_type has 1 entries");
  expect_error(chat_sample().set("tokenizer.ggml.merges", Texts{"ab"}), "merge 0");
  expect_error(chat_sample().set("tokenizer.ggml.eos_token_id", int64_t{1} << 32), "eos_token_id");
  expect_error(chat_sample().set("tokenizer.lamina.end_token_ids", Integers{1, -5}), "end_token_ids");
  expect_error(chat_sample().set("tokenizer.ggml.add_bos_token", true), "add_bos_token");
  expect_error(chat_sample().set("tokenizer.lamina.split_patterns", Texts{"a"}), "split_modes");
  expect_error(chat_sample().add({"<0xG0>"}, kByteToken), "<0xG0>");
  expect_error(chat_sample().add({repeated("a", 5000)}), "5000 bytes");
  expect_error(sentence_piece({}).set("tokenizer.ggml.scores", std::vector{0.0}), "scores has 1 entries");
  expect_error(sentence_piece({}, false).set("tokenizer.ggml.scores", std::vector{0.0, 0.0, std::nan("")}), "token 2");
}

TEST(TextStream, HoldsBackAnIncompleteCharacter) {
  const Tokenizer tokenizer = byte_level({}).tokenizer();
  TextStream text(tokenizer, true);
  EXPECT_EQ(text.push(0xE6), "");
  EXPECT_EQ(text.push(0x9D), "");
  EXPECT_EQ(text.push(0xB1), "東");
  EXPECT_EQ(text.push(0xF0), "");
  EXPECT_EQ(text.finish(), "\uFFFD");
  EXPECT_EQ(text.finish(), "");
}

TEST(TextStream, ReplacesMaximalSubparts) {
  const Tokenizer tokenizer = byte_level({}).tokenizer();
  EXPECT_EQ(stream(tokenizer, {'a', 0xF1, 0x80, 0x80, 0xE1, 0x80, 0xC2, 'b', 0x80}, true),
            "a\uFFFD\uFFFD\uFFFDb\uFFFD");
  for (const Token lead : {0xC0, 0xE0, 0xF0}) EXPECT_EQ(stream(tokenizer, {lead, 0x80}, true), repeated("\uFFFD", 2));
  EXPECT_EQ(stream(tokenizer, {0xED, 0xA0, 0x80}, true), repeated("\uFFFD", 3));
  EXPECT_EQ(stream(tokenizer, {0xF4, 0x90, 0x80, 0x80}, true), repeated("\uFFFD", 4));
}

TEST(TextStream, HidesControlTokensAndThePrefixSpace) {
  const Tokenizer tokenizer = sentence_piece({"▁a", "▁", "a"}).tokenizer();
  const std::vector<Token> tokens = tokenizer.encode("<s>a a</s>");
  EXPECT_EQ(stream(tokenizer, tokens, true), "a a");
  EXPECT_EQ(stream(tokenizer, tokens, false), " a a");
  EXPECT_EQ(stream(byte_level({}).tokenizer(), {' ', 'a'}, true), " a");
}

}  // namespace
}  // namespace lamina
