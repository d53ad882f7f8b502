#include "layers/mamba.h"
#include "layers/model.h"

namespace lamina::models {
namespace {

// The routed experts may work in a narrower space than the router and the shared expert.
Value nemotron_experts(const Block& b, Value x) {
  const bool narrow = b.has("ffn_latent_down");
  const Route chosen = route(b, x, {.scores = Routing::Scores::sigmoid});
  const Value latent = narrow ? b.linear(x, "ffn_latent_down", b.count("moe_latent_size")) : x;
  const Value routed = chosen.mix(plain_experts(b, latent, chosen, squared_relu));
  return (narrow ? b.linear(routed, "ffn_latent_up") : routed) + plain_shared_expert(b, x, squared_relu);
}

// A block does one thing. Attention has no encoding of position, whatever keys the file has for RoPE.
Value nemotron_mixer(const Block& b, Value x) {
  if (b.feed_forward_width() != 0) {
    return b.has("ffn_gate_inp") ? nemotron_experts(b, x) : b.feed_forward(x, squared_relu);
  }
  if (b.key_heads() == 0) return mamba2_mixer(b, x);
  const auto [q, k, v] = b.qkv(x);
  return b.linear(attend(q, k, v), "attn_output");
}

}  // namespace

// Nemotron-H, Nemotron Nano 2
void nemotron_h(Model& m) {
  Value x = m.embed();
  for (const Block& b : m.blocks()) x = b.finish(x + nemotron_mixer(b, b.rms_norm(x, "attn_norm")));
  m.logits(m.rms_norm(x, "output_norm"));
}

// Nemotron 3
void nemotron_h_moe(Model& m) { nemotron_h(m); }

}  // namespace lamina::models
