#include "text/jinja/template.h"

#include "base/error.h"
#include "text/jinja/interpreter.h"
#include "text/jinja/json.h"
#include "text/jinja/parser.h"

namespace lamina::jinja {

Template::Template(std::string_view source, const Limits& limits)
    : limits_(limits), program_(std::make_shared<const Block>(parse(source, limits))) {}

Text Template::render(const Dict& variables) const { return interpret(*program_, variables, limits_); }

std::string render(std::string_view source, std::string_view variables_json) {
  const Value variables = within("the variables", [&] { return parse_json(variables_json); });
  if (!variables.is_dict()) fail("the variables must be a JSON object, as in {{\"messages\": []}}");
  return within("the template", [&] { return std::string(Template(source).render(variables.dict()).view()); });
}

}  // namespace lamina::jinja
