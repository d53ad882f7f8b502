#include "text/jinja/budget.h"

#include "base/error.h"

namespace lamina::jinja {

Budget::Level::Level(Budget& budget) : budget_(budget) {
  if (budget.depth_ >= budget.limits_.recursion) {
    fail("recursion passes the limit of {} levels; look for a macro that calls itself", budget.limits_.recursion);
  }
  budget.step();
  ++budget.depth_;
}

void Budget::step(size_t count) {
  if (count > limits_.steps - steps_) fail("rendering passes the limit of {} steps; shorten the input", limits_.steps);
  steps_ += count;
}

void Budget::allocate(size_t count, size_t bytes_each) {
  if (bytes_each != 0 && count > (limits_.memory - memory_) / bytes_each) {
    fail("rendering passes the limit of {} bytes of memory; shorten the input", limits_.memory);
  }
  memory_ += count * bytes_each;
}

void Budget::check_length(size_t bytes) const {
  if (bytes > limits_.output) fail("the text passes the limit of {} bytes; shorten the input", limits_.output);
}

void Budget::check_nesting(size_t depth) const {
  if (depth > limits_.nesting) fail("nesting passes the limit of {} levels; flatten it", limits_.nesting);
}

}  // namespace lamina::jinja
