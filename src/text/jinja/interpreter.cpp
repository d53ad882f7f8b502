#include "text/jinja/interpreter.h"

#include "base/error.h"
#include "text/jinja/access.h"
#include "text/jinja/evaluator.h"
#include "text/jinja/print.h"

namespace lamina::jinja {
namespace {

enum class Flow { kNext, kBreak, kContinue };

class Interpreter {
 public:
  Interpreter(const Dict& variables, Budget& budget) : budget_(budget), evaluator_(variables, budget) {}

  int line() const { return evaluator_.line(); }

  Flow run(const Block& block, Scope& scope, TextBuilder& out) {
    const Budget::Level level(budget_);
    for (const Statement& statement : block) {
      if (const Flow flow = run(statement, scope, out); flow != Flow::kNext) return flow;
    }
    return Flow::kNext;
  }

 private:
  using Kind = Statement::Kind;

  Value evaluate(const Statement& statement, size_t index, const Scope& scope) {
    return evaluator_.evaluate(statement.expressions[index], scope);
  }

  Flow run(const Statement& statement, Scope& scope, TextBuilder& out) {
    switch (statement.kind) {
      case Kind::kPrint: out.append(to_text(evaluate(statement, 0, scope), budget_)); break;
      case Kind::kSet: evaluator_.assign(statement.expressions[0], evaluate(statement, 1, scope), scope); break;
      case Kind::kMacro: evaluator_.assign(statement.expressions[0], make_macro(statement, scope), scope); break;
      case Kind::kCall: run_call(statement, scope, out); break;
      case Kind::kIf: return run_if(statement, scope, out);
      case Kind::kFor: return run_for(statement, scope, out);
      case Kind::kWith: return run_with(statement, scope, out);
      case Kind::kSetBlock:
      case Kind::kFilter: return run_captured(statement, scope, out);
      case Kind::kBreak: return Flow::kBreak;
      case Kind::kContinue: return Flow::kContinue;
    }
    return Flow::kNext;
  }

  Flow run_if(const Statement& statement, Scope& scope, TextBuilder& out) {
    size_t branch = 0;
    while (branch < statement.expressions.size() && !evaluate(statement, branch, scope).truthy()) ++branch;
    return branch < statement.blocks.size() ? run(statement.blocks[branch], scope, out) : Flow::kNext;
  }

  Flow run_for(const Statement& statement, Scope& scope, TextBuilder& out) {
    const Expression& target = statement.expressions[0];
    Loop::Condition condition;
    if (statement.expressions.size() > 2) {
      condition = [&](const Value& item) {
        Scope trial(&scope);
        evaluator_.assign(target, item, trial);
        return evaluate(statement, 2, trial).truthy();
      };
    }
    const Value items = iterate(evaluate(statement, 1, scope), budget_);
    const auto loop = std::make_shared<Loop>(items, std::move(condition), evaluator_.namespaces(), budget_);
    bool completed_a_turn = false;  // Jinja2 also runs `else` if every turn ended in `break` or `continue`
    while (const Value* item = loop->advance()) {
      const auto turn = std::make_shared<Scope>(&scope);
      turn->variables["loop"] = Value(loop);
      evaluator_.assign(target, *item, *turn);
      const Flow flow = run(statement.blocks[0], *turn, out);
      if (flow == Flow::kBreak) break;
      completed_a_turn |= flow == Flow::kNext;
    }
    loop->finish();
    if (completed_a_turn || statement.blocks.size() == 1) return Flow::kNext;
    return run(statement.blocks[1], *std::make_shared<Scope>(&scope), out);
  }

  Flow run_with(const Statement& statement, const Scope& scope, TextBuilder& out) {
    const auto inner = std::make_shared<Scope>(&scope);
    for (size_t i = 0; i < statement.expressions.size(); i += 2) {
      evaluator_.assign(statement.expressions[i], evaluate(statement, i + 1, scope), *inner);
    }
    return run(statement.blocks[0], *inner, out);
  }

  Flow run_captured(const Statement& statement, Scope& scope, TextBuilder& out) {
    const auto inner = std::make_shared<Scope>(&scope);
    TextBuilder captured(budget_);
    if (const Flow flow = run(statement.blocks[0], *inner, captured); flow != Flow::kNext) return flow;
    inner->block_text = captured.finish();
    const Value value = evaluator_.evaluate(statement.expressions.back(), *inner);
    if (statement.kind == Kind::kSetBlock) {
      evaluator_.assign(statement.expressions[0], value, scope);
    } else {
      out.append(to_text(value, budget_));
    }
    return Flow::kNext;
  }

  void run_call(const Statement& statement, Scope& scope, TextBuilder& out) {
    Arguments extra;
    extra.keywords.set(caller_, make_macro(statement, scope));
    out.append(to_text(evaluator_.call(statement.expressions[0], scope, std::move(extra)), budget_));
  }

  // A scope holds its macros, so they must not hold it. It lives as long as its block runs, and so do its parents.
  Value make_macro(const Statement& definition, Scope& scope) {
    return {std::make_shared<Function>([this, &definition, weak = scope.weak_from_this()](const Arguments& arguments) {
      const std::shared_ptr<const Scope> home = weak.lock();
      if (!home) fail("the macro of line {} is called after the end of the block that defines it", definition.line);
      const auto inner = std::make_shared<Scope>(home.get());
      bind_arguments(definition, arguments, *inner);
      TextBuilder out(budget_);
      run(definition.blocks[0], *inner, out);
      return Value(out.finish());
    })};
  }

  void bind_arguments(const Statement& macro, const Arguments& arguments, Scope& scope) {
    const std::span parameters = std::span(macro.expressions).subspan(1);
    const List& positional = arguments.positional;
    const size_t placed = std::min(parameters.size(), positional.size());
    Dict named;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Expression& parameter = parameters[i];
      const Value* given = i < placed ? &positional[i] : look_up(arguments.keywords, parameter.value, budget_);
      if (i >= placed && given != nullptr) named.set(parameter.value, nullptr);
      Value value = given != nullptr ? *given : Value::undefined(parameter.value.text());
      if (given == nullptr && !parameter.operands.empty()) value = evaluator_.evaluate(parameter.operands[0], scope);
      budget_.scan(parameter.name().size());
      scope.variables[parameter.name()] = std::move(value);
    }

    Dict surplus;
    for (const auto& [name, value] : arguments.keywords.entries()) {
      if (named.find(name) != nullptr) continue;
      if (name.text().view() == "caller") {
        scope.variables["caller"] = value;
      } else if (macro.takes_kwargs) {
        store(surplus, name, value, budget_);
      } else {
        fail("the macro of line {} got an unexpected argument {}", macro.line, quote(name.text().view()));
      }
    }
    if (macro.takes_kwargs) scope.variables.try_emplace("kwargs", std::move(surplus));
    if (macro.takes_varargs) {
      scope.variables.try_emplace("varargs", get_slice({positional, ListKind::kTuple}, placed, nullptr, 1, budget_));
    } else if (placed < positional.size()) {
      fail("the macro of line {} takes at most {} arguments", macro.line, parameters.size());
    }
  }

  Budget& budget_;
  Evaluator evaluator_;
  const Value caller_ = "caller";
};

}  // namespace

Text interpret(const Block& program, const Dict& variables, const Limits& limits) {
  Budget budget(limits);
  Interpreter interpreter(variables, budget);
  try {
    TextBuilder out(budget);
    interpreter.run(program, *std::make_shared<Scope>(nullptr), out);
    return out.finish();
  } catch (const Error& error) {
    fail("line {}: {}", interpreter.line(), error.what());
  }
}

}  // namespace lamina::jinja
