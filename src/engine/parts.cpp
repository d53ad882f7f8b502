#include "engine/parts.h"

#include "memory/footprint.h"

namespace lamina {

size_t EngineParts::longest_sequence() const {
  return lamina::longest_sequence(plan, pool_bytes, limits.tokens, limits.context);
}

std::string EngineParts::or_make_room_for(size_t tokens) const {
  if (tokens > limits.context && tokens > trained_context) return "";
  if (tokens <= limits.context || context_follows_pool) return " or raise --cache-mem";
  return longest_sequence() < limits.context ? " or raise -c and --cache-mem" : " or raise -c";
}

}  // namespace lamina
