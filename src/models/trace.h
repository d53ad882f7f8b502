#pragma once

#include <string>
#include <vector>

#include "formats/checkpoint.h"
#include "graph/graph.h"
#include "layers/purpose.h"

namespace lamina {

struct TracedModel {
  Graph graph;  // holds all that it needs of the checkpoint
  std::string architecture;
  size_t vocabulary_size = 0;
  size_t context = 0;          // the longest sequence that the graph is made for
  size_t trained_context = 0;  // the model's own
  std::vector<std::string> unused_tensors;
  Purpose purpose;
};

// An Error for a file that is no model.
std::string architecture_of(const Metadata& metadata);

// Runs the function of the checkpoint's architecture. A `context` of 0 means the model's own. Errors name the file.
// `hidden_states` is for trace_prediction.
TracedModel trace(const Checkpoint& checkpoint, size_t context = 0, Readout readout = {},
                  std::shared_ptr<Mailbox> hidden_states = nullptr);

}  // namespace lamina
