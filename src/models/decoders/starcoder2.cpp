#include "layers/model.h"

namespace lamina::models {
namespace {

// GPT-2 with RoPE in place of learned positions.
void rotary_gpt2(Model& m, Value x, size_t default_window) {
  const Rope rope = m.rope(Pairs::halves);
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.layer_norm(x, "attn_norm"));
    x = x + b.linear(attend(rope(q), rope(k), v, {.reach = b.window(default_window)}), "attn_output");
    x = x + b.feed_forward(b.layer_norm(x, "ffn_norm"), gelu);
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

}  // namespace

// All sizes were trained with a window of 4,096, which converters leave out.
// StarCoder 2
void starcoder2(Model& m) { rotary_gpt2(m, m.embed(), 4096); }

// Some files keep the tied matrix under the output layer's name alone.
// CodeShell
void codeshell(Model& m) { rotary_gpt2(m, m.has("token_embd") ? m.embed() : m.embed("output", m.width()), 0); }

}  // namespace lamina::models
