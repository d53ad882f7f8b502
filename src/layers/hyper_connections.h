#pragma once

#include "layers/scope.h"

// Manifold-constrained hyper-connections: the residual is several streams, which are a value's heads. Each token
// decides how a layer reads them and writes to them, and how they mix.
namespace lamina {

// As many copies of x as the model has streams.
Value open_streams(const Scope& model, Value x);

// One layer's connection, with the weights "name_fn", "name_scale" and "name_base".
struct HyperConnection {
  Value input;    // a weighted sum of the streams
  Value carried;  // the streams, mixed by a doubly stochastic matrix
  Value shares;   // of the layer's result, by stream

  Value join(Value result) const { return carried + mix(result.split(1), shares); }
};
HyperConnection hyper_connection(const Scope& block, Value streams, const std::string& name);

// The weighted sum alone.
Value close_streams(const Scope& model, Value streams, const std::string& name);

}  // namespace lamina
