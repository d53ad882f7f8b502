#pragma once

#include "server/service/generation.h"

namespace lamina::server::openai {

void chat(Call& call);

// A request for a chat completion: its messages, tools and format.
replies::Question read_question(const Field& body);

// llama-server's errors have this shape too.
Json describe(const Refusal& refusal);
void break_off(Call& call, const Refusal& refusal);

}  // namespace lamina::server::openai
