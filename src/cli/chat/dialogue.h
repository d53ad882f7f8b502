#pragma once

#include "cli/chat/chat.h"

namespace lamina::cli {

// Takes messages and slash commands from the terminal until the user leaves. An Error ends only its turn.
void converse(Chat& chat);

}  // namespace lamina::cli
