#pragma once

#include <map>
#include <tuple>

#include "text/grammar/schema/demands.h"
#include "text/grammar/schema/json_syntax.h"

namespace lamina::grammar {

// Makes a rule for each combination of schemas that applies to some value. Rules are written from a queue, so that
// recursive schemas end and deep ones need no stack.
class SchemaCompiler {
 public:
  SchemaCompiler(Builder& builder, const std::optional<BareStrings>& bare)
      : builder_(builder), budget_(builder.budget()), syntax_(builder, bare) {}

  Expression compile(const Schema& root);

 private:
  struct Goal {
    Schemas schemas;
    std::map<const Schema::Union*, const Schema*> chosen;  // the branch that the value takes in each union so far
    auto operator<=>(const Goal&) const = default;
  };

  struct Rival {  // a schema that must not accept the value
    const Schema* schema;
    const Schema* taken;  // the branch of the same oneOf; null for a `not`
  };

  // Keys that are not listed, and to which the same schemas apply.
  struct KeyGroup {
    Language keys;
    Schemas schemas;
    bool is_matched = false;    // by a pattern of the part at hand
    bool is_described = false;  // by any part
  };

  Expression rule_for(Goal goal);
  Expression value(Schemas schemas) { return rule_for({std::move(schemas), {}}); }
  std::vector<Expression> alternatives(const Goal& goal);
  static std::vector<Rival> rivals(const Goal& goal, const Demands& demands);
  [[noreturn]] static void refuse(const Rival& rival);
  Expression value_of_type(const Demands& demands, Types types);

  Expression number(const Demands& demands, bool is_integer);
  Language strings(const Demands& demands);
  Expression string(const Demands& demands);
  Expression array(const Demands& demands);

  // In objects.cpp.
  Expression object(const Demands& demands);
  std::vector<KeyGroup> split_by_patterns(std::vector<KeyGroup> groups, const Schema& part);
  Language allowed_names(const Demands& demands);
  std::optional<Expression> unlisted_member(const Demands& demands);

  Builder& builder_;
  Budget& budget_;
  JsonSyntax syntax_;
  std::map<Goal, Expression> rules_;
  std::vector<std::map<Goal, Expression>::const_iterator> queue_;
  std::map<std::tuple<Interval, std::vector<Divisor>, bool>, Expression> numbers_;
  std::map<std::pair<Sizes, std::vector<const Language*>>, Expression> strings_;
};

}  // namespace lamina::grammar
