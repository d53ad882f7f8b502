#include "layers/model.h"

namespace lamina::models {

// Llama 1 to 3, Mistral, Mixtral, SmolLM
void llama(Model& m) {
  const Rope rope = m.rope(Pairs::adjacent);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    const Reach reach = b.slides({.every = 0}) ? b.window() : Reach::all();
    x = x + b.linear(attend(rope(q), rope(k), v, {.reach = reach}), "attn_output");
    x = x + dense_or_routed(b, b.rms_norm(x, "ffn_norm"), {.renormalize = true});
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

// InternLM 2 and 2.5
void internlm2(Model& m) { llama(m); }

// XVERSE
void xverse(Model& m) { llama(m); }

// ERNIE 4.5 0.3B
void ernie4_5(Model& m) { llama(m); }

// ChatGLM 2 and 3, GLM-4 9B, GLM-Edge
void chatglm(Model& m) { llama(m); }

}  // namespace lamina::models
