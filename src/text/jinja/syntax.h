#pragma once

#include <vector>

#include "text/jinja/operators.h"
#include "text/jinja/value.h"

namespace lamina::jinja {

// The comment on each kind lists its operands.
struct Expression {
  enum class Kind {
    kLiteral,
    kVariable,
    kBlockText,       // what the body of a `filter` or `set` block wrote
    kList,            // items
    kTuple,           // items
    kDict,            // keys and values in turn
    kAttribute,       // owner
    kItem,            // owner, key
    kSlice,           // owner, start, stop, step
    kCall,            // function, arguments
    kFilter,          // subject, arguments
    kTest,            // subject, arguments
    kKeyword,         // value: an argument `name=value`
    kSpread,          // list: an argument `*list`
    kSpreadKeywords,  // dict: an argument `**dict`
    kNot,             // operand
    kNegate,          // operand
    kBinary,          // left, right
    kComparison,      // first, links
    kLink,            // right: one `op right` of a chain such as `a < b <= c`
    kAnd,             // left, right
    kOr,              // left, right
    kConditional,     // condition, then, otherwise
  };

  Kind kind = Kind::kLiteral;
  int line = 0;
  Value value;  // a literal's, or else the name of a variable, attribute, filter, test or keyword
  Operator op = Operator::kAdd;
  std::vector<Expression> operands;
  size_t height = 1;

  std::string_view name() const { return value.text().view(); }
};

struct Statement;
using Block = std::vector<Statement>;

// The comment on each kind lists its expressions, then its blocks.
struct Statement {
  enum class Kind {
    kPrint,     // value
    kIf,        // conditions; a block for each, and perhaps one for `else`
    kFor,       // target, items, perhaps a condition; body, else
    kSet,       // target, value
    kSetBlock,  // target, value; body
    kFilter,    // value; body
    kWith,      // targets and values in turn; body
    kMacro,     // name, parameters (kVariable, or kKeyword with a default); body
    kCall,      // call, the parameters of `caller`; body
    kBreak,
    kContinue,
  };

  Kind kind = Kind::kPrint;
  int line = 0;
  std::vector<Expression> expressions;
  std::vector<Block> blocks;
  // A macro takes surplus arguments only if its body names `varargs` or `kwargs`.
  bool takes_varargs = false;
  bool takes_kwargs = false;
};

}  // namespace lamina::jinja
