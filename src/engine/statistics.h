#pragma once

#include <cstddef>

namespace lamina {

struct Statistics {
  // Now. Each choice of a job is a sequence.
  size_t running_sequences = 0;
  size_t waiting_sequences = 0;
  size_t used_bytes = 0;       // of the pool, by sequences and by the cache
  size_t committed_bytes = 0;  // of the pool, to the running sequences: what evicting the cache would not free

  // Since the start.
  size_t steps = 0;
  size_t computed_tokens = 0;
  size_t prompt_tokens = 0;  // of finished sequences, as are the next four
  size_t cached_tokens = 0;
  size_t generated_tokens = 0;
  double prompt_seconds = 0;
  double generate_seconds = 0;
  size_t pauses = 0;
};

}  // namespace lamina
