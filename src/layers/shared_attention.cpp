#include "layers/shared_attention.h"

namespace lamina {

Value SharedAttention::project(const Block& block, Value x, std::string_view name, size_t heads) const {
  return block.linear(x, name, heads * head_size_).split(heads);
}

void SharedAttention::keep(const Block& block, Value x, Reach reach) {
  const Value keys = project(block, x, "attn_k", block.key_heads());
  const Value values = block.has("attn_v") ? project(block, x, "attn_v", block.key_heads()) : keys;
  memory_ = remember(rope_(block.rms_norm(keys, "attn_k_norm")), block.rms_norm(values), reach);
}

Value SharedAttention::attend(const Block& block, Value x) const {
  if (!memory_) block.refuse("attention.shared_kv_layers", "a block that shares has no earlier one of its kind");
  for (const char* spare : {"attn_k", "attn_v", "attn_k_norm"}) block.skip(spare);
  const Value queries = block.rms_norm(project(block, x, "attn_q", block.heads()), "attn_q_norm");
  return lamina::attend(rope_(queries), *memory_, {.scale = 1});
}

}  // namespace lamina
