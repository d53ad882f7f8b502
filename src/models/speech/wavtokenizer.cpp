#include "layers/convolution.h"
#include "layers/model.h"

namespace lamina::models {
namespace {

Value position_block(const Block& b, Value x) {
  const size_t width = x.width();
  if (b.has("conv1")) {
    const Value inner = centered_convolution(b, silu(group_norm(b, x, "norm1")), "conv1", width);
    return x + centered_convolution(b, silu(group_norm(b, inner, "norm2")), "conv2", width);
  }
  const Value h = group_norm(b, x, "attn_norm");
  if (!b.has("attn_q")) return h;
  const Value q = centered_convolution(b, h, "attn_q", width);
  const Value k = centered_convolution(b, h, "attn_k", width);
  const Value seen = attend(q, k, centered_convolution(b, h, "attn_v", width), {.reach = Reach::both_ways()});
  return x + centered_convolution(b, seen, "attn_output", width);
}

}  // namespace

// WavTokenizer, which turns OuteTTS's codes into sound
void wavtokenizer_dec(Model& m) {
  Value x = m.embed("token_embd", m.count("features_length"));
  x = centered_convolution(m, x, "conv1d", m.count("posnet.embedding_length"));
  for (const Block& b : m.blocks("posnet.", "posnet.block_count")) x = position_block(b, x);
  x = m.layer_norm(x, "token_embd_norm");
  for (const Block& b : m.blocks("convnext.", "convnext.block_count")) {
    const Value inner = b.linear(b.layer_norm(centered_depthwise(b, x, "dw"), "norm"), "pw1", b.feed_forward_width());
    x = x + b.linear(exact_gelu(inner), "pw2", x.width()) * b.vector("gamma", x.width());
  }
  m.spectra(m.linear(m.layer_norm(x, "output_norm"), "output"));
}

}  // namespace lamina::models
