#include <cmath>

#include "layers/model.h"

namespace lamina::models {
namespace {

// Huang and Schlag's xIELU: beta x + (x > 0 ? alpha_p x^2 : alpha_n (exp(min(x, eps)) - 1 - x)). Each block learns its
// own alphas, which the file holds as they were before a softplus, under keys without the architecture's name.
Value xielu(const Block& b, Value x) {
  const Settings own(b.metadata(), "xielu", b.index());
  const auto alpha = [&](std::string_view key) {
    const float stored = own.number(key);
    return std::max(stored, 0.0F) + std::log1p(std::exp(-std::abs(stored)));
  };
  const float beta = own.number("beta");
  const Value below = (exp(clamp(x, -INFINITY, own.number("eps"))) + -1 - x) * (beta + alpha("alpha_n"));
  return x * beta + squared_relu(x) * alpha("alpha_p") + below * (step(x) * -1 + 1);
}

}  // namespace

// Apertus
void apertus(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    q = rope(b.rms_norm(q, "attn_q_norm"));
    k = rope(b.rms_norm(k, "attn_k_norm"));
    x = x + b.linear(attend(q, k, v), "attn_output");
    x = x + b.linear(xielu(b, b.linear(b.rms_norm(x, "ffn_norm"), "ffn_up", b.feed_forward_width())), "ffn_down");
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
