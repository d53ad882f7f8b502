#pragma once

#include <string>
#include <vector>

namespace lamina {

// What some work cannot do without: bytes that come from memory, and multiply-adds.
struct Effort {
  double bytes = 0;
  double integer_products = 0;  // of 8 bits
  double float_products = 0;

  void operator+=(const Effort& other) {
    bytes += other.bytes;
    integer_products += other.integer_products;
    float_products += other.float_products;
  }
};

struct OpTime {
  std::string name;
  double seconds = 0;
  Effort effort;
};

class Profiler {
 public:
  virtual ~Profiler() = default;

  // Times the steps from now on.
  virtual void start() = 0;
  // Ops of one name count together. The slowest comes first.
  virtual std::vector<OpTime> finish() = 0;

  // Measures how much of each kind of effort the device can do in a second, with nothing else to do.
  virtual Effort limits() = 0;
};

}  // namespace lamina
