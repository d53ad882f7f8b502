#pragma once

#include "models/trace.h"

namespace lamina {

// The model's first prediction layer. Each token comes with the hidden states that gave it, through the mailbox, and
// the logits are those of the token after it.
TracedModel trace_prediction(Checkpoint checkpoint, size_t context, std::shared_ptr<Mailbox> hidden_states);

}  // namespace lamina
