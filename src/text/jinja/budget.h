#pragma once

#include "text/jinja/limits.h"

namespace lamina::jinja {

// What one rendering has used of its Limits. Work that grows with its input is charged before it is done.
class Budget {
 public:
  // Holds one level of recursion.
  class [[nodiscard]] Level {
   public:
    explicit Level(Budget& budget);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --budget_.depth_; }

   private:
    Budget& budget_;
  };

  explicit Budget(const Limits& limits) : limits_(limits) {}

  const Limits& limits() const { return limits_; }
  void step(size_t count = 1);
  void scan(size_t bytes) { step(1 + bytes / kBytesPerStep); }
  void allocate(size_t count, size_t bytes_each = 1);
  void check_length(size_t bytes) const;
  void check_nesting(size_t depth) const;

 private:
  static constexpr size_t kBytesPerStep = 16;

  Limits limits_;
  size_t steps_ = 0;
  size_t memory_ = 0;
  size_t depth_ = 0;
};

}  // namespace lamina::jinja
