#pragma once

#include <optional>

#include "text/jinja/value.h"

// Values as text, the way Python writes them.
namespace lamina::jinja {

Text to_text(const Value& value, Budget& budget);  // str
Text to_repr(const Value& value, Budget& budget);

// The options of json.dumps.
struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<Text> indent;
  Text item_separator;
  Text key_separator;
};
Text to_json(const Value& value, const JsonStyle& style, Budget& budget);

}  // namespace lamina::jinja
