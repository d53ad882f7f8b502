#pragma once

#include <memory>
#include <string_view>

#include "text/grammar/builder.h"

namespace lamina::grammar {

// The rule `root` of a grammar in llama.cpp's GBNF. An Error names the line and column.
Expression add_gbnf(Builder& builder, std::string_view source);

std::shared_ptr<const Grammar> compile_gbnf(std::string_view source, std::shared_ptr<const Vocabulary> vocabulary);

}  // namespace lamina::grammar
