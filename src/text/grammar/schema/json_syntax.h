#pragma once

#include <map>

#include "text/grammar/json_schema.h"
#include "text/grammar/schema/schema.h"

namespace lamina::grammar {

// JSON's own grammar, whatever the schema.
class JsonSyntax {
 public:
  JsonSyntax(Builder& builder, std::optional<BareStrings> bare);

  Expression any_number();
  Expression string(Sizes length);
  Expression string(const Language& texts);
  Expression constant(const Json& value);
  Expression key(const std::string& name);
  Expression key(const Language& names);

  Expression comma() const { return comma_; }
  Expression member(Expression key, Expression value) { return builder_.sequence({key, colon_, value}); }
  // `content` is at least one item or member; `brackets` is "[]" or "{}".
  Expression enclose(std::string_view brackets, Expression content, bool may_be_empty);

 private:
  Expression string_character(const Characters& set);
  Expression any_escape();
  Expression bare(const Language& texts);

  Builder& builder_;
  std::optional<BareStrings> bare_;
  Expression space_;
  Expression comma_;
  Expression colon_;
  Expression quote_;
  std::map<Characters, Expression> characters_;
};

}  // namespace lamina::grammar
