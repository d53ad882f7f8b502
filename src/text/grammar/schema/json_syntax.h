#pragma once

#include <map>

#include "text/grammar/builder.h"
#include "text/grammar/schema/schema.h"

namespace lamina::grammar {

// JSON's own grammar, whatever the schema.
class JsonSyntax {
 public:
  explicit JsonSyntax(Builder& builder);

  Expression any_number();
  Expression string(Sizes length);
  Expression string(const Language& texts);
  Expression constant(const Json& value);

  Expression comma() const { return comma_; }
  Expression member(Expression key, Expression value) { return builder_.sequence({key, colon_, value}); }
  // `content` is at least one item or member; `brackets` is "[]" or "{}".
  Expression enclose(std::string_view brackets, Expression content, bool may_be_empty);

 private:
  Expression string_character(const Characters& set);
  Expression any_escape();

  Builder& builder_;
  Expression space_;
  Expression comma_;
  Expression colon_;
  Expression quote_;
  std::map<Characters, Expression> characters_;
};

}  // namespace lamina::grammar
