#include "layers/block.h"

namespace lamina {

bool Block::is_local(SlidingPattern pattern) const {
  constexpr std::string_view kPattern = "attention.sliding_window_pattern";
  if (is_list(kPattern)) return count(kPattern) != 0;
  const size_t every = count(kPattern, pattern.every);
  return every == 0 || (pattern.global_first ? index_ : index_ + 1) % every != 0;
}

Reach Block::window(size_t fallback) const {
  const size_t size = count("attention.sliding_window", fallback);
  return size == 0 || size >= tracing().context ? Reach::all() : Reach::window(size);
}

Heads Block::qkv(Value x) const {
  const size_t queries = heads() * key_size();
  const size_t keys = key_heads() * key_size();
  const size_t values = key_heads() * value_size();
  const std::vector<Value> parts =
      has("attn_qkv")
          ? linears(x, "attn_qkv", {queries, keys, values})
          : std::vector{linear(x, "attn_q", queries), linear(x, "attn_k", keys), linear(x, "attn_v", values)};
  return {parts[0].split(heads()), parts[1].split(key_heads()), parts[2].split(key_heads())};
}

Activation Block::activation(Activation fallback) const {
  const std::string name = text("hidden_activation", "");
  if (name.empty()) return fallback;
  if (name == "gelu") return exact_gelu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") return gelu;
  if (name == "silu" || name == "swish") return silu;
  if (name == "relu") return relu;
  refuse("hidden_activation", "only gelu, gelu_new, gelu_pytorch_tanh, silu, swish and relu are known");
}

Value Block::gated(Value x, Value (*activation)(Value)) const {
  const size_t inner = feed_forward_width();
  const std::vector<Value> parts = has("ffn_gate")
                                       ? std::vector{linear(x, "ffn_gate", inner), linear(x, "ffn_up", inner)}
                                       : linears(x, "ffn_up", {inner, inner});
  return linear(activation(parts[0]) * parts[1], "ffn_down");
}

Value Block::feed_forward(Value x, Value (*activation)(Value)) const {
  return linear(activation(linear(x, "ffn_up", feed_forward_width())), "ffn_down");
}

}  // namespace lamina
