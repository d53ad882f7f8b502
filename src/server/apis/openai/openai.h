#pragma once

#include "server/service/generation.h"

namespace lamina::server::openai {

void chat(Call& call);
void completions(Call& call);
void responses(Call& call);
void embeddings(Call& call);
void audio_speech(Call& call);

// Of chat completions and of plain ones.
std::string_view finish_reason(const Answer& answer);
Json describe_usage(const Usage& usage);

// A request for a chat completion: its messages, tools and format.
replies::Question read_question(const Field& body);
// Parts of that, which the Responses API shares.
void read_tool_choice(const Field& body, replies::Question& question);
// What the model calls a tool: `name`, after its `namespace` if it has one.
std::string full_tool_name(const Field& name, const Field& space);
void read_effort(const Field& effort, replies::Question& question);
// Arguments that are no JSON object, as a reply that was cut off leaves them, stay the text that they are.
Json read_arguments(const Field& arguments);

Json describe(const Refusal& refusal);
void break_off(Call& call, const Refusal& refusal);

}  // namespace lamina::server::openai
