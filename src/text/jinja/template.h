#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/limits.h"
#include "text/jinja/value.h"

namespace lamina::jinja {

struct Statement;

// A parsed Jinja template, which renders as Jinja2 does under transformers. It is immutable, so any thread may use it.
// A fault in the template, its refusal of the input and a passed limit are each an Error that names the line.
class Template {
 public:
  explicit Template(std::string_view source, const Limits& limits = {});

  // The result keeps the origins of the variables' strings. The template's own text has none.
  Text render(const Dict& variables) const;

 private:
  Limits limits_;
  std::shared_ptr<const std::vector<Statement>> program_;
};

// Renders `source` with the members of a JSON object as its variables.
std::string render(std::string_view source, std::string_view variables_json);

}  // namespace lamina::jinja
