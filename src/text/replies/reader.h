#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "text/tokenizer/tokenizer.h"

namespace lamina::replies {

// A part of a reply. Its text is valid UTF-8.
struct Piece {
  enum class Kind {
    content,
    reasoning,
    call,       // a new tool call: the text is the tool's whole name
    arguments,  // more of the latest call's; together they are a JSON object, unless the reply was cut off
  };

  Kind kind;
  std::string text;

  bool operator==(const Piece&) const = default;
};

// Takes one reply's tokens as they come, and gives each piece as soon as it is certain.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual std::vector<Piece> push(Token token) = 0;
  // All that was held back.
  virtual std::vector<Piece> finish() = 0;
  // The stop string that has ended the reply. Nothing follows it.
  virtual std::optional<std::string> stopped_by() const = 0;
};

// All is content. See TextStream for `starts_text`.
std::unique_ptr<Reader> plain_reader(const Tokenizer& tokenizer, const std::vector<std::string>& stop,
                                     bool starts_text);

}  // namespace lamina::replies
