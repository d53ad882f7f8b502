#include <limits>

#include "layers/model.h"

namespace lamina::models {
namespace {

// A LayerNorm whose epsilon is in no key.
Value chameleon_head_norm(const Block& b, Value heads, std::string_view name) {
  return b.scale_and_shift(heads.map(op::Normalize{heads.head_size(), 1e-5F, true}), name);
}

// The vocabulary also holds the codes of image patches, known by their names. As published, they are never predicted.
Value without_image_tokens(const Model& m, Value logits) {
  const std::vector<std::string>* names = m.metadata().texts("tokenizer.ggml.tokens");
  std::vector<float> bias(logits.width());
  for (size_t id = 0; names != nullptr && id < std::min(names->size(), bias.size()); ++id) {
    if ((*names)[id].starts_with("IMGIMG")) bias[id] = std::numeric_limits<float>::lowest();
  }
  return logits + constant(m.graph(), std::move(bias));
}

}  // namespace

// Chameleon
void chameleon(Model& m) {
  m.reads_text_only();
  const Rope rope = m.rope(Pairs::adjacent);
  const bool norms_follow = m.flag("swin_norm");
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto branch = [&](std::string_view norm, auto layer) {
      return norms_follow ? b.rms_norm(layer(x), norm) : layer(b.rms_norm(x, norm));
    };
    x = x + branch("attn_norm", [&](Value h) {
          auto [q, k, v] = b.qkv(h);
          q = rope(chameleon_head_norm(b, q, "attn_q_norm"));
          k = rope(chameleon_head_norm(b, k, "attn_k_norm"));
          return b.linear(attend(q, k, v), "attn_output");
        });
    x = b.finish(x + branch("ffn_norm", [&](Value h) { return b.swiglu(h); }));
  }
  m.output(without_image_tokens(m, m.logits(m.rms_norm(x, "output_norm"))));
}

}  // namespace lamina::models
