#include "engine/tasks/context_shift.h"

#include <algorithm>

namespace lamina {

size_t tokens_to_drop(const ContextShift& shift, size_t length, size_t context) {
  const size_t room = context - shift.keep;
  size_t cut = shift.keep;
  while (length >= cut + room) {
    const size_t middle = cut + room / 2;
    const auto distance = [&](size_t turn) { return std::max(turn, middle) - std::min(turn, middle); };
    const auto first = std::upper_bound(shift.turns.begin(), shift.turns.end(), cut);
    const auto last = std::lower_bound(first, shift.turns.end(), cut + room);
    cut = first == last ? middle
                        : *std::min_element(first, last, [&](size_t a, size_t b) { return distance(a) < distance(b); });
  }
  return cut - shift.keep;
}

}  // namespace lamina
