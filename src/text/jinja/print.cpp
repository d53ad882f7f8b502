#include "text/jinja/print.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "text/jinja/operators.h"
#include "text/jinja/strings.h"
#include "text/jinja/unicode.h"

namespace lamina::jinja {
namespace {

// fmt, like Python, writes the shortest digits that read back, with an exponent outside 1e-4 to 1e16.
std::string float_repr(double number) {
  if (std::isnan(number)) return "nan";
  const std::string digits = fmt::format("{}", number);
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

std::string common_escape(char32_t code, char32_t quote_mark) {
  if (code == '\\' || code == quote_mark) return {'\\', static_cast<char>(code)};
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  return code == '\t' ? "\\t" : "";
}

std::string repr_escape(uint32_t code, char32_t quote_mark) {
  if (std::string escape = common_escape(code, quote_mark); !escape.empty() || is_printable(code)) return escape;
  if (code <= 0xFF) return fmt::format("\\x{:02x}", code);
  return code <= 0xFFFF ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

std::string json_escape(uint32_t code, bool ensure_ascii) {
  if (std::string escape = common_escape(code, '"'); !escape.empty()) return escape;
  if (code == '\b') return "\\b";
  if (code == '\f') return "\\f";
  if (code >= ' ' && (code <= '~' || !ensure_ascii)) return "";
  if (code <= 0xFFFF) return fmt::format("\\u{:04x}", code);
  return fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((code - 0x10000) >> 10), 0xDC00 + (code & 0x3FF));
}

void write_repr(TextBuilder& out, const Value& value);

void write_text_repr(TextBuilder& out, const Text& text) {
  const auto has = [&](char mark) { return text.view().find(mark) != std::string_view::npos; };
  const std::string_view mark = has('\'') && !has('"') ? "\"" : "'";
  if (text.is_markup()) out.append("Markup(");
  out.append(mark);
  append_mapped(out, text, [&](char32_t code) { return repr_escape(code, mark[0]); });
  out.append(mark);
  if (text.is_markup()) out.append(")");
}

void write_list_repr(TextBuilder& out, const Value& value) {
  const List& items = value.list();
  const bool tuple = value.list_kind() == ListKind::kTuple;
  const bool named = !tuple && value.list_kind() != ListKind::kList;
  if (named) out.append(fmt::format("{}(", value.type_name()));
  out.append(tuple ? "(" : "[");
  for (const Value& item : items) {
    if (&item != items.data()) out.append(", ");
    write_repr(out, item);
  }
  if (tuple && items.size() == 1) out.append(",");
  if (!tuple) out.append("]");
  if (tuple || named) out.append(")");
}

void write_dict_repr(TextBuilder& out, const Dict& dict) {
  out.append("{");
  for (const Dict::Entry& entry : dict.entries()) {
    if (&entry != dict.entries().data()) out.append(", ");
    write_repr(out, entry.first);
    out.append(": ");
    write_repr(out, entry.second);
  }
  out.append("}");
}

void write_repr(TextBuilder& out, const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kUndefined:
    case Value::Kind::kNone: return out.append(value.type_name());
    case Value::Kind::kBoolean: return out.append(value.truthy() ? "True" : "False");
    case Value::Kind::kInteger: return out.append(std::to_string(value.integer()));
    case Value::Kind::kFloat: return out.append(float_repr(value.number()));
    case Value::Kind::kText: return write_text_repr(out, value.text());
    case Value::Kind::kList: return write_list_repr(out, value);
    case Value::Kind::kDict: return write_dict_repr(out, value.dict());
    case Value::Kind::kObject: return out.append(fmt::format("<{}>", value.type_name()));
  }
}

class JsonWriter {
 public:
  JsonWriter(TextBuilder& out, const JsonStyle& style) : out_(out), style_(style) {}

  void write(const Value& value, size_t level) {
    if (value.is_text()) return write_text(value.text());
    if (value.is_list()) return write_list(value.list(), level);
    if (value.is_dict()) return write_dict(value.dict(), level);
    out_.append(scalar(value));
  }

 private:
  static std::string scalar(const Value& value) {
    if (value.is_none()) return "null";
    if (value.kind() == Value::Kind::kBoolean) return value.truthy() ? "true" : "false";
    if (value.is_whole()) return std::to_string(value.integer());
    if (!value.is_number()) value.fail_expecting("a value that JSON can hold");
    if (std::isnan(value.number())) return "NaN";
    if (std::isinf(value.number())) return value.number() < 0 ? "-Infinity" : "Infinity";
    return float_repr(value.number());
  }

  void write_text(const Text& text) {
    out_.append("\"");
    append_mapped(out_, text, [&](char32_t code) { return json_escape(code, style_.ensure_ascii); });
    out_.append("\"");
  }

  void start_line(size_t level) {
    if (!style_.indent) return;
    out_.append("\n");
    out_.repeat(*style_.indent, level);
  }

  void write_list(const List& items, size_t level) {
    out_.append("[");
    for (const Value& item : items) {
      if (&item != items.data()) out_.append(style_.item_separator);
      start_line(level + 1);
      write(item, level + 1);
    }
    if (!items.empty()) start_line(level);
    out_.append("]");
  }

  void write_dict(const Dict& dict, size_t level) {
    List keys;
    if (style_.sort_keys) {
      for (const Dict::Entry& entry : dict.entries()) keys.push_back(entry.first);
    }
    const std::vector<size_t> order = sorted_order(keys, false, out_.budget());
    out_.append("{");
    for (size_t i = 0; i < dict.size(); ++i) {
      const auto& [key, value] = dict.entries()[style_.sort_keys ? order[i] : i];
      if (i > 0) out_.append(style_.item_separator);
      start_line(level + 1);
      write_text(key.is_text() ? key.text() : Text(scalar(key)));
      out_.append(style_.key_separator);
      write(value, level + 1);
    }
    if (dict.size() > 0) start_line(level);
    out_.append("}");
  }

  TextBuilder& out_;
  const JsonStyle& style_;
};

}  // namespace

Text to_text(const Value& value, Budget& budget) {
  if (value.is_text()) return value.text();
  return value.is_undefined() ? Text() : to_repr(value, budget);
}

Text to_repr(const Value& value, Budget& budget) {
  TextBuilder out(budget);
  write_repr(out, value);
  return out.finish();
}

Text to_json(const Value& value, const JsonStyle& style, Budget& budget) {
  TextBuilder out(budget);
  JsonWriter(out, style).write(value, 0);
  return out.finish();
}

}  // namespace lamina::jinja
