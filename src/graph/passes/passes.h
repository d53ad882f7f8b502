#pragma once

#include "formats/checkpoint.h"
#include "graph/graph.h"
#include "graph/plan.h"

// What is the same for every model is a pass over its graph.
namespace lamina {

// Each adds a GGUF file's changes under the number `adapter`; a sequence chooses their strength (Run::strengths).
// A file that does not fit the model is an Error that names it.
Graph add_lora(const Graph& graph, const Checkpoint& lora, std::string_view architecture, size_t adapter);
Graph add_control_vector(const Graph& graph, const Checkpoint& directions, size_t adapter);

// Spreads each head over its columns before a quantized cache rounds it, so that a few large channels do not drown the
// others. The transform is orthonormal: scores stay the same, and the result is turned back.
Graph spread_outliers(const Graph& graph, CacheTypes types);

// Drops what the output does not depend on, and the marks of the blocks' ends.
Graph prune(const Graph& graph);

// Computes for all tokens only what other tokens depend on, and the rest for the rows whose output is wanted. What
// leads to rows in Reach::source() is computed for the source's tokens.
Graph narrow_to_outputs(const Graph& graph);

// The passes that every graph takes last, in their order. Back ends and plan_memory take the result.
Graph finalize(const Graph& graph, CacheTypes types);

}  // namespace lamina
