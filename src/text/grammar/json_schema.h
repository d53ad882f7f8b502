#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string_view>

#include "text/grammar/builder.h"

namespace lamina::grammar {

// A notation that some models use in tool calls: JSON, but its strings have no escapes and its keys no quotes.
struct BareStrings {
  Expression quote;    // at each end of a string
  std::string barred;  // what no string may hold, if anything
};

// A JSON value that the schema accepts, with no whitespace around it; `{}` gives any value. What cannot be enforced is
// an Error that starts with its place, such as "#/properties/tags/uniqueItems".
//
// With a JSON `pointer`, such as "/properties/city", it is that part of the schema, whose references still start from
// the whole.
Expression add_json_schema(Builder& builder, const nlohmann::ordered_json& schema, std::string_view pointer = "",
                           const std::optional<BareStrings>& bare = {});
// The same from a schema's text.
Expression add_json_schema_text(Builder& builder, std::string_view text);

std::shared_ptr<const Grammar> compile_json_schema(const nlohmann::ordered_json& schema,
                                                   std::shared_ptr<const Vocabulary> vocabulary);

}  // namespace lamina::grammar
