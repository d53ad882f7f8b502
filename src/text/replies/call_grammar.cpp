#include "text/replies/call_grammar.h"

#include <algorithm>

#include "base/error.h"

namespace lamina::replies {
namespace {

using grammar::add_json_schema;
using grammar::Expression;
using Step = Pattern::Step;

constexpr uint32_t kLongestId = 64;

// In the order of Jinja's `dictsort`.
Json with_sorted_keys(const Json& value, size_t depth = 0) {
  if (!value.is_structured() || depth > grammar::kDeepestNesting) return value;
  std::vector<std::pair<std::string, Json::const_iterator>> entries;
  for (auto entry = value.begin(); entry != value.end(); ++entry) {
    std::string key = value.is_object() ? entry.key() : "";
    for (char& byte : key) byte = byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
    entries.emplace_back(std::move(key), entry);
  }
  std::stable_sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  Json sorted(value.type());
  for (const auto& [key, entry] : entries) {
    Json& slot = value.is_object() ? sorted[entry.key()] : sorted.emplace_back();
    slot = with_sorted_keys(*entry, depth + 1);
  }
  return sorted;
}

Json schema_of(Types types) {
  static constexpr std::array kNames = {"string", "number", "boolean", "null", "array", "object"};
  Json names = Json::array();
  for (size_t bit = 0; bit < kNames.size(); ++bit) {
    if (types.has(1U << bit) || types.bits == 0) names.push_back(kNames[bit]);
  }
  return {{"type", names}};
}

std::string pointer_to_property(const std::string& owner, const std::string& key) {
  return (Json::json_pointer(owner) / "properties" / key).to_string();
}

// Tags are composed here, one parameter at a time, so nothing may tie the parameters together.
void require_independent_properties(const Json& owner, const std::string& place) {
  for (const char* keyword :
       {"allOf", "anyOf", "oneOf", "not", "if", "enum", "const", "$ref", "minProperties", "maxProperties",
        "patternProperties", "propertyNames", "dependencies", "dependentRequired", "dependentSchemas"}) {
    if (owner.contains(keyword)) fail("#{}/{}: this model's calls cannot be held to it; remove it", place, keyword);
  }
}

}  // namespace

CallGrammar::CallGrammar(grammar::Builder& builder, const Syntax& syntax)
    : builder_(builder), syntax_(syntax), space_(builder.whitespace()) {}

Expression CallGrammar::literal(std::string_view marked_text) {
  std::vector<Expression> parts;
  for (size_t at = 0; (at = marked_text.find(kControlLead)) != std::string_view::npos;) {
    parts.push_back(builder_.literal(marked_text.substr(0, at)));
    parts.push_back(builder_.token(leading_control(marked_text.substr(at))));
    marked_text.remove_prefix(at + kControlSize);
  }
  parts.push_back(builder_.literal(marked_text));
  return builder_.sequence(std::move(parts));
}

Expression CallGrammar::text_before(std::string_view marked_text) {
  return has_control(marked_text) ? builder_.text_until({}) : builder_.text_until({std::string(marked_text)});
}

Expression CallGrammar::word(uint32_t longest) {
  const grammar::Characters letters{{'-', '.'}, {'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
  return builder_.repeat(builder_.character(letters), 1, longest);
}

Expression CallGrammar::steps(std::span<const Step> steps, std::optional<Expression> key) {
  std::vector<Expression> parts;
  for (const Step& step : steps) {
    switch (step.kind) {
      case Step::Kind::literal: parts.push_back(literal(step.text)); break;
      case Step::Kind::space: parts.push_back(space_); break;
      default: parts.push_back(step.kind == Step::Kind::key && key ? *key : word(kLongestId));
    }
  }
  return builder_.sequence(std::move(parts));
}

Expression CallGrammar::pattern(const Pattern& pattern, std::optional<Expression> key) {
  std::vector<Expression> alternatives;
  for (const Pattern::Steps& alternative : pattern.alternatives()) alternatives.push_back(steps(alternative, key));
  return builder_.choice(std::move(alternatives));
}

Expression CallGrammar::calls(std::span<const Tool> tools, bool may_be_several) {
  const auto part = [&](std::string_view source) { return pattern(Pattern(source, syntax_.tokenizer)); };
  const Pattern head(syntax_.family.head, syntax_.tokenizer);
  std::vector<Expression> heads;
  for (const Pattern::Steps& alternative : head.alternatives()) {
    const auto name = std::ranges::find(alternative, Step::Kind::name, &Step::kind);
    const Expression after_name = steps({name + 1, alternative.end()});
    std::vector<Expression> named;
    for (const Tool& tool : tools) {
      named.push_back(builder_.sequence({builder_.literal(tool.name), after_name, tool.arguments}));
    }
    heads.push_back(builder_.sequence({steps({alternative.begin(), name}), builder_.choice(std::move(named))}));
  }
  const Expression call = builder_.sequence({builder_.choice(std::move(heads)), pattern(syntax_.tail)});
  const Expression another = builder_.sequence({part(syntax_.family.between), call});
  const Expression others = builder_.repeat(another, 0, may_be_several ? grammar::kUnbounded : 0);
  return builder_.sequence({part(syntax_.family.open), call, others, pattern(syntax_.close), space_});
}

Expression CallGrammar::exact_arguments(const Json& parameters) { return arguments(parameters, true); }

Expression CallGrammar::loosened_arguments(const Json& parameters) {
  const auto attempt = [](const auto& work) -> std::optional<Expression> {
    try {
      return work();
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  if (const auto whole = attempt([&] { return arguments(parameters, false); })) return *whole;
  const std::string owner_pointer = properties_owner(parameters);
  const Json& owner = parameters[Json::json_pointer(owner_pointer)];
  if (!owner.contains("properties") || !owner["properties"].is_object()) return any_arguments();

  Json loose = {{"properties", Json::object()}, {"required", owner.value("required", Json::array())}};
  for (const char* keyword : {"$defs", "definitions"}) {
    if (parameters.contains(keyword)) loose[keyword] = parameters[keyword];
  }
  for (const auto& [key, schema] : owner["properties"].items()) {
    const std::string pointer = pointer_to_property(owner_pointer, key);
    const auto alone = attempt([&] { return add_json_schema(builder_, parameters, pointer); });
    loose["properties"][key] =
        alone && builder_.can_match(*alone) ? schema : schema_of(allowed_types(schema, parameters));
  }
  const auto loosened = attempt([&] { return arguments(loose, false); });
  return loosened ? *loosened : any_arguments();
}

Expression CallGrammar::any_arguments() {
  if (!any_arguments_) any_arguments_ = arguments(Json::object(), false);
  return *any_arguments_;
}

Expression CallGrammar::arguments(const Json& parameters, bool is_exact) {
  Json object = syntax_.quote.empty() ? parameters : with_sorted_keys(parameters);
  object["type"] = "object";
  Expression expression{};
  if (!syntax_.family.tags.key.empty()) {
    expression = tagged_arguments(object, is_exact);
  } else if (syntax_.quote.empty()) {
    expression = add_json_schema(builder_, object);
  } else {
    expression = add_json_schema(builder_, object, "", bare_strings(syntax_.quote, syntax_.quote));
  }
  if (!builder_.can_match(expression)) fail("no arguments obey this schema");
  return expression;
}

// The required parameters come in their order and the others anywhere, as models have learned no order for those.
Expression CallGrammar::tagged_arguments(const Json& parameters, bool is_exact) {
  const std::string owner_pointer = properties_owner(parameters);
  const Json& owner = parameters[Json::json_pointer(owner_pointer)];
  require_independent_properties(owner, owner_pointer);
  if (!owner.is_object() || !owner.value("properties", Json::object()).is_object())
    fail("#: this is no object's schema");
  const Json properties = owner.value("properties", Json::object());
  Json missing = owner.value("required", Json::array());
  if (!missing.is_array()) fail("#{}/required: this must be a list", owner_pointer);

  std::vector<Expression> required;
  std::vector<Expression> others;
  for (const auto& [key, schema] : properties.items()) {
    if (key.empty() || key.size() > kLongestWord || key.find_first_of("\n\"<>") != std::string::npos) {
      fail("#{}/properties: this model's calls cannot name {}; rename it", owner_pointer, quote(key));
    }
    const bool is_required = std::erase(missing.get_ref<Json::array_t&>(), Json(key)) > 0;
    const std::string pointer = pointer_to_property(owner_pointer, key);
    (is_required ? required : others).push_back(tagged(builder_.literal(key), parameters, pointer, is_exact));
  }
  if (!missing.empty()) fail("#{}/required: list each of these under properties", owner_pointer);

  // An unlisted name could be a listed one again, with another value; so it cannot be exact.
  const Json unlisted = owner.value("additionalProperties", Json(!owner.contains("properties")));
  const bool is_open = unlisted != false && (!is_exact || (properties.empty() && unlisted == true));
  const uint32_t most = is_open ? grammar::kUnbounded : others.size();
  if (is_open) others.push_back(tagged(word(kLongestWord), Json::object(), "", false));
  const Expression some = builder_.repeat(builder_.choice(std::move(others)), 0, most);
  std::vector<Expression> parts{some};
  for (const Expression parameter : required) parts.insert(parts.end(), {parameter, some});
  return builder_.sequence(std::move(parts));
}

Expression CallGrammar::tagged(Expression key, const Json& root, const std::string& pointer, bool is_exact) {
  const Expression padding = builder_.literal(syntax_.family.tags.padding);
  const Expression close =
      builder_.sequence({is_exact ? padding : builder_.optional(padding), literal(syntax_.value_close)});
  const auto [text, other] = tagged_values(root, pointer);
  const Expression tag = pattern(syntax_.key, key);
  const Expression text_tag = syntax_.family.tags.text_key.empty() ? tag : pattern(syntax_.text_key, key);
  return builder_.sequence(
      {builder_.choice({builder_.sequence({text_tag, padding, text}), builder_.sequence({tag, padding, other})}),
       close});
}

CallGrammar::Values CallGrammar::tagged_values(const Json& root, const std::string& pointer) {
  Json schema = root[Json::json_pointer(pointer)];
  if (schema.is_object()) schema.erase("description");
  const std::string signature = spaced_json(schema);
  if (const auto known = values_.find(signature); known != values_.end()) return known->second;

  const Types types = allowed_types(schema, root);
  // The schema, for only some of its types.
  const auto narrowed = [&](unsigned kinds, const std::optional<grammar::BareStrings>& strings) {
    if (!types.has(kinds)) return builder_.choice({});
    if (!types.has(~kinds)) return add_json_schema(builder_, root, pointer, strings);
    builder_.budget().spend(spaced_json(root).size());
    Json copy = root;
    copy[Json::json_pointer(pointer)] = {{"allOf", Json::array({schema, schema_of({types.bits & kinds})})}};
    return add_json_schema(builder_, copy, pointer, strings);
  };
  std::vector<Expression> others{narrowed(~Types::kString, std::nullopt)};
  // Some templates print these as Python does, and so do their models.
  if (types.has(Types::kBoolean) && !schema.contains("const") && !schema.contains("enum")) {
    others.insert(others.end(), {builder_.literal("True"), builder_.literal("False")});
  }
  if (types.has(Types::kNull)) others.push_back(builder_.literal("None"));
  const Values values{narrowed(Types::kString, bare_strings("", syntax_.value_close)), builder_.choice(others)};
  if (signature.find("$ref") == std::string::npos) values_.emplace(signature, values);
  return values;
}

grammar::BareStrings CallGrammar::bare_strings(std::string_view marked_quote, std::string_view marked_end) {
  return {.quote = literal(marked_quote), .barred = std::string(has_control(marked_end) ? "" : marked_end)};
}

}  // namespace lamina::replies
