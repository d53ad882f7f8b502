#include "fuzz/targets/tokenizers.h"

#include "formats/huggingface/tokenizer/import.h"
#include "fuzz/files.h"
#include "text/chat/chat_format.h"
#include "text/tokenizer/text_stream.h"
#include "text/tokenizer/tokenizer.h"

namespace lamina::fuzz {
namespace {

void check_encoding(const Tokenizer& tokenizer, std::string_view text, const EncodeOptions& options) {
  const auto [tokens, ends] = tokenizer.encode_with_offsets(text, options);
  require(tokens.size() == ends.size() && std::ranges::is_sorted(ends), "each token has an end, and none goes back");
  require(ends.empty() || ends.back() <= text.size(), "the tokens end within the text");
  TextStream stream(tokenizer, true);
  for (const Token token : tokens) {
    require(token >= 0 && token < std::ssize(tokenizer), "each id is in the vocabulary");
    require_utf8(stream.push(token));
  }
  require_utf8(stream.finish());
  tokenizer.decode(tokens, options.parse_special);
}

// Of vocabularies that have a token for each byte, and do not normalize.
Metadata lossless_vocabulary(const std::string& kind, const std::string& rule) {
  if (kind == "rwkv") return byte_vocabulary({"<s>"}, {"ab", "abc", " a", "\xC3", "\xA9 "});
  const bool has_letters = kind == "gpt2";
  if (!has_letters && kind != "llama" && kind != "t5" && kind != "plamo2") fail("not a lossless kind");
  Json tokens{"<unk>", "<s>", "</s>", "a", "b", "ab", "abb", "aa", "é", "日", "日本"};
  for (int byte = 0; byte < 256; ++byte) {
    const int code = byte <= 32 ? 256 + byte : byte == 173 ? 323 : byte >= 127 && byte <= 160 ? 162 + byte : byte;
    tokens.push_back(has_letters ? Json::parse(fmt::format("\"\\u{:04x}\"", code))
                                 : Json(fmt::format("<0x{:02X}>", byte)));
  }
  Metadata metadata;
  add_settings({{"model", kind},
                {"pre", rule},
                {"tokens", tokens},
                {"scores", std::vector(tokens.size(), -1.0)},
                {"merges", Json::array({"a b", "ab b", "a a"})},
                {"unknown_token_id", 0},
                {"add_space_prefix", false}},
               "tokenizer.ggml.", metadata);
  return metadata;
}

}  // namespace

void use_tokenizer(const Metadata& metadata, std::string_view text) {
  const Tokenizer tokenizer(metadata);
  const ByteRange plain{text.size() / 3, text.size() / 2};
  check_encoding(tokenizer, text, {.add_special = true, .plain = {&plain, 1}});
  check_encoding(tokenizer, text, {.parse_special = false});
  for (Token token = -1; token <= std::ssize(tokenizer); ++token) tokenizer.first_piece(token);
  const std::vector<Token> tokens = tokenizer.encode(text);
  const TokenPair pair = tokenizer.join_pair(tokens, tokens);
  require(pair.second_segment <= pair.tokens.size(), "the second segment starts within the pair");
  if (!find_chat_template(metadata)) return;
  const Message message{"user", std::string(text)};
  const Prompt prompt = ChatFormat(metadata, tokenizer).prompt({&message, 1});
  require(prompt.boundaries.empty() || prompt.boundaries.back() <= prompt.tokens.size(),
          "boundaries lie in the prompt");
}

// The JSON holds the keys under "tokenizer.". With "bytes", the tokens <0xNN> follow its own.
void described_vocabulary(const Input& input) {
  Metadata metadata;
  described([&] {
    Json keys = input.json;
    for (int byte = 0; keys.contains("bytes") && byte < 256; ++byte) {
      keys.at("ggml.tokens").push_back(fmt::format("<0x{:02X}>", byte));
      keys.at("ggml.token_type").push_back(6);
      keys.at("ggml.scores").push_back(0);
    }
    add_settings(keys, "tokenizer.", metadata);
  });
  use_tokenizer(metadata, input.text);
}

void tokenizer_files(const Input& input) {
  constexpr size_t kRows = 32;
  const ScratchFolder folder;
  write_files(input.json, folder);
  Metadata metadata;
  huggingface::import_tokenizer(folder.path(), kRows, metadata);
  use_tokenizer(metadata, input.text);
}

// The JSON is [KIND, SPLIT RULE].
void text_round_trip(const Input& input) {
  using Kind = std::pair<std::string, std::string>;
  static std::map<Kind, Tokenizer> built;  // compiling the patterns takes far longer than using them
  Kind kind = described([&] { return input.json.get<Kind>(); });
  if (kind.first != "gpt2") kind.second.clear();
  if (!built.contains(kind)) built.emplace(kind, Tokenizer(lossless_vocabulary(kind.first, kind.second)));
  const Tokenizer& tokenizer = built.at(kind);
  never_refused([&] {
    check_encoding(tokenizer, input.text, {});
    if (input.text.find("\u2581") != std::string_view::npos) return;  // to SentencePiece it is a space
    require(tokenizer.decode(tokenizer.encode(input.text), true) == input.text, "decoding gives the text back");
  });
}

}  // namespace lamina::fuzz
