#pragma once

#include "text/grammar/builder.h"
#include "text/replies/parser.h"
#include "text/replies/protocol.h"

namespace lamina::replies {

// The replies that answer a question, all of which a parser with this `reading` takes apart without fault. `tools` are
// the question's, completed.
std::shared_ptr<const grammar::Grammar> compile_constraint(const Question& question, const Json& tools,
                                                           const Reading& reading,
                                                           std::shared_ptr<const grammar::Vocabulary> vocabulary);

// Equal for questions that get the same grammar from one Syntax.
std::string constraint_key(const Question& question, const Reading& reading);

}  // namespace lamina::replies
