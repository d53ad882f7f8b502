#include "layers/rwkv.h"

#include "layers/model.h"

namespace lamina::models {
namespace {

// Converters divide the blocks' output weights so that halving the stream now and then keeps it within 16-bit floats.
void rwkv_stack(Model& m, auto time_mix) {
  const size_t halve_every = m.count("rescale_every_n_layers", 0);
  Value x = m.layer_norm(m.embed(), "token_embd_norm");
  for (const Block& b : m.blocks()) {
    x = x + time_mix(b, b.layer_norm(x, "attn_norm"));
    x = x + channel_mix(b, b.layer_norm(x, "attn_norm_2"));
    if (halve_every != 0 && (b.index() + 1) % halve_every == 0) x = x * 0.5F;
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

// A transformer whose attention was distilled into time mixing.
void distilled_stack(Model& m, auto time_mix) {
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    x = x + time_mix(b, b.rms_norm(x, "attn_norm"));
    x = x + b.swiglu(b.rms_norm(x, "ffn_norm"));
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace

// RWKV-6
void rwkv6(Model& m) { rwkv_stack(m, time_mix_6); }
// QRWKV-6
void rwkv6qwen2(Model& m) { distilled_stack(m, time_mix_6); }

// RWKV-7
void rwkv7(Model& m) {
  std::optional<Value> first_values;
  rwkv_stack(m, [&](const Block& b, Value x) { return time_mix_7(b, x, first_values); });
}

// ARWKV-7
void arwkv7(Model& m) {
  std::optional<Value> first_values;
  distilled_stack(m, [&](const Block& b, Value x) { return time_mix_7(b, x, first_values); });
}

}  // namespace lamina::models
