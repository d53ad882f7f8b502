#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "formats/tensor.h"
#include "graph/reach.h"

// Every value is a matrix of floats with a row per token. The reference back end holds each op's exact definition.
namespace lamina::op {

// () -> the same row for every token.
struct Constant {
  std::shared_ptr<const std::vector<float>> values;
};

// () -> a row of `table`.
struct Lookup {
  enum class By { token, position };
  Tensor table;
  By by = By::token;
};

// (x) -> x times the rows of `weight` from `first_row` on. Adapters know it by `name`, which a tied weight lacks.
struct Linear {
  Tensor weight;
  std::string name;
  size_t first_row = 0;
};

// (a, b)
struct Add {};
struct Multiply {};

// (base, change) -> base + strength * scale * change, with the strength that the row's sequence gives to `adapter`.
// At strength 0 it is `base`, bit for bit.
struct Blend {
  size_t adapter;
  float scale;
};

// (x)
struct Activate {
  enum class Function { silu, gelu, sigmoid, tanh, relu, exp, softplus };  // gelu in its tanh form
  Function function;
};

// (x) -> x / sqrt(mean(x^2) + epsilon) within each `group` of columns, after removing the group's mean if `centered`.
struct Normalize {
  size_t group;
  float epsilon;
  bool centered = false;
};

// (x) -> its columns from `first` on.
struct Slice {
  size_t first;
};

// (a, b, ...) -> side by side.
struct Join {};

// () -> magnitude * cos(position * frequency) for each frequency, then the same with sin.
struct Angles {
  std::vector<double> frequencies;
  double magnitude = 1;
};

// (x, angles) -> pairs of each head's columns, from `first` on, turned by the angles. Other columns pass through.
struct Rotate {
  enum class Pairs { adjacent, halves };  // (0, 1), (2, 3), ... or (0, n), (1, n + 1), ...
  size_t head_size;
  Pairs pairs;
  size_t first = 0;
};

// (x) -> the orthonormal Walsh-Hadamard transform, its own inverse, of each `group` of columns: a power of two.
struct Hadamard {
  size_t group;
};

// (keys, values) -> no columns. Keeps each token's row for the Attend ops that name this node.
struct Remember {
  size_t heads;
  size_t key_size;
  size_t value_size;
  Reach reach;
};

// (queries, a Remember node) -> for each query head, softmax(scores) times the values in reach, where
// score = soft_cap(scale * query . key) - slope * distance. Consecutive query heads share a key head.
struct Attend {
  float scale;
  float cap = 0;              // 0: none
  std::vector<float> slopes;  // by query head, or none
  std::vector<float> sinks;   // by query head, or none: a score that joins the softmax with a value of zero
};

// (x) -> x. The residual stream after a block, where control vectors attach. Gone before a back end sees the graph.
struct BlockEnd {
  size_t block;
};

// (x, with a row per token) -> the rows whose output is wanted.
struct Pick {};

}  // namespace lamina::op

namespace lamina {

using Op = std::variant<op::Constant, op::Lookup, op::Linear, op::Add, op::Multiply, op::Blend, op::Activate,
                        op::Normalize, op::Slice, op::Join, op::Angles, op::Rotate, op::Hadamard, op::Remember,
                        op::Attend, op::BlockEnd, op::Pick>;

}  // namespace lamina
