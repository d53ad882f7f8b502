#include "text/grammar/json_schema.h"

#include <nlohmann/json.hpp>

#include "text/grammar/schema/compiler.h"

namespace lamina::grammar {
namespace {

// The parser's time grows with the square of an object's size, and copying a value recurses through its depth.
Json parse_schema(std::string_view text) {
  if (text.size() > kLongestSource) fail("a schema may have {} bytes, not {}", kLongestSource, text.size());
  std::vector<size_t> members;  // at each depth
  const auto count = [&](int depth, Json::parse_event_t event, const Json& /*parsed*/) {
    if (std::cmp_greater(depth, kDeepestNesting)) fail("#: a schema may be nested {} deep", kDeepestNesting);
    members.resize(depth + 1);
    const bool is_member = event == Json::parse_event_t::value || event == Json::parse_event_t::object_end ||
                           event == Json::parse_event_t::array_end;
    if (is_member && ++members[depth] > kMostMembers)
      fail("an object or array in a schema may have {} members", kMostMembers);
    return true;
  };
  try {
    return Json::parse(text, count);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();  // between the library's own code and its echo of the text
    const size_t start = reason.find("] ") + 2;
    fail("the schema is not JSON: {}", reason.substr(start, std::min<size_t>(reason.find("; last read") - start, 200)));
  }
}

}  // namespace

Expression add_json_schema(Builder& builder, const Json& schema, std::string_view pointer,
                           const std::optional<BareStrings>& bare) {
  try {
    const SchemaDocument document(schema, pointer, builder.budget());
    return SchemaCompiler(builder, bare).compile(document.root());
  } catch (const Json::type_error&) {  // only `dump` throws it
    fail("#: the schema holds text that is not valid UTF-8");
  }
}

Expression add_json_schema_text(Builder& builder, std::string_view text) {
  return add_json_schema(builder, parse_schema(text));
}

std::shared_ptr<const Grammar> compile_json_schema(const Json& schema, std::shared_ptr<const Vocabulary> vocabulary) {
  Builder builder(std::move(vocabulary));
  return builder.build(add_json_schema(builder, schema));
}

}  // namespace lamina::grammar
