#include "layers/model.h"

namespace lamina::models {

// DeepSeek-OCR
void deepseek2_ocr(Model& m) {
  m.reads_text_only();
  if (const size_t window = m.count("attention.sliding_window", 0); window != 0 && window < m.context()) {
    m.refuse("attention.sliding_window",
             "a window that also keeps the whole prompt, as in Unlimited-OCR, is not supported");
  }
  // Whole heads turn: rope.dimension_count, 0 in these files, belongs to the latent attention that they do without.
  const Rope rope(m.graph(), scaled_angles(m, m.context(), m.key_size()), Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + dense_or_routed(b, b.rms_norm(x, "ffn_norm"));
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
