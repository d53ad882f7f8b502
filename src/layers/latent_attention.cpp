#include "layers/latent_attention.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "layers/row_factors.h"

namespace lamina {
namespace {

struct Sizes {
  size_t heads;
  size_t latent;
  size_t own;     // a key's columns that come from the latent row
  size_t shared;  // and those that all heads share
  size_t value;
};

// Where there are keys that end in _mla, the plain ones describe the cache.
Sizes sizes_of(const Scope& block) {
  const auto size = [&](std::string_view key, size_t plain) {
    const size_t stated = block.count(key, 0);
    return stated != 0 ? stated : plain;
  };
  const size_t key = size("attention.key_length_mla", block.key_size());
  const size_t shared = block.count("rope.dimension_count");
  if (shared >= key) block.refuse("rope.dimension_count", fmt::format("{} leaves nothing of a key of {}", shared, key));
  return {block.heads(), block.count("attention.kv_lora_rank"), key - shared, shared,
          size("attention.value_length_mla", block.value_size())};
}

// The first `own` of each head's rows of `both`, transposed. Rounded blocks run along rows, so they become halves.
Tensor transposed_keys(const Tensor& both, Sizes sizes) {
  const StorageType type = is_quantized(both.type) ? StorageType::f16 : both.type;
  const auto read = [=](size_t first_row, std::span<std::byte> out) {
    const size_t row_bytes = bytes_for(type, sizes.own);
    std::vector<float> head(sizes.own * sizes.latent);
    std::vector<float> column(sizes.own);
    for (size_t row = first_row; !out.empty(); ++row, out = out.subspan(row_bytes)) {
      const size_t place = row % sizes.latent;
      if (row == first_row || place == 0) both.read_floats(row / sizes.latent * (sizes.own + sizes.value), head);
      for (size_t i = 0; i < sizes.own; ++i) column[i] = head[i * sizes.latent + place];
      encode(type, column, out.first(row_bytes));
    }
  };
  return {both.name, {sizes.own, sizes.latent, sizes.heads}, type, read};
}

// Each head's two matrices: from its query into the latent space, and from there to its result.
struct Matrices {
  op::GroupedLinear keys;
  op::GroupedLinear values;
};

Matrices matrices_of(const Scope& block, Sizes sizes) {
  if (block.has("attn_k_b")) {
    block.skip("attn_kv_b");
    const Tensor& keys = stack_of(block, "attn_k_b", sizes.own, sizes.latent, sizes.heads);
    const Tensor& values = stack_of(block, "attn_v_b", sizes.latent, sizes.value, sizes.heads);
    return {{keys, keys.name, sizes.latent}, {values, values.name, sizes.value}};
  }
  // Early files hold both in one. An adapter could not change the transposed half, so neither half has a name for it.
  const Tensor& both = block.tensor("attn_kv_b", {sizes.latent, sizes.heads * (sizes.own + sizes.value)});
  return {{transposed_keys(both, sizes), "", sizes.latent}, {both, "", sizes.own + sizes.value, sizes.own}};
}

Value attend_to_latents(const Scope& block, Value x, std::optional<Value> narrow, std::optional<Lists> list,
                        const LatentAttention& how) {
  const Sizes sizes = sizes_of(block);
  const Matrices matrices = matrices_of(block, sizes);
  const auto turn = [&](Value shared) { return how.rope ? (*how.rope)(shared) : shared; };

  Value q = block.linear(narrow.value_or(x), narrow ? "attn_q_b" : "attn_q", sizes.heads * (sizes.own + sizes.shared));
  q = (how.temperature ? scale_rows(q, *how.temperature) : q).split(sizes.heads);
  const Value queries = join_heads(grouped_linear(slice_heads(q, 0, sizes.own), matrices.keys, sizes.latent),
                                   turn(slice_heads(q, sizes.own, sizes.shared)));

  const std::vector<Value> row = block.linears(x, "attn_kv_a_mqa", {sizes.latent, sizes.shared});
  const Remembered memory =
      remember_latent(join_heads(block.rms_norm(row[0], "attn_kv_a_norm"), turn(row[1])), sizes.latent);

  const float scale = how.gain / std::sqrt(static_cast<float>(sizes.own + sizes.shared));
  const Value seen =
      list ? attend_sparsely(queries, {{memory, list}}, scale) : attend(queries, memory, {.scale = scale});
  return grouped_linear(seen, matrices.values, sizes.value).split(1);
}

}  // namespace

Value latent_attention(const Scope& block, Value x, const LatentAttention& how) {
  const auto narrow = block.has("attn_q_a") ? std::optional(narrow_queries(block, x)) : std::nullopt;
  return attend_to_latents(block, x, narrow, std::nullopt, how);
}

Value sparse_latent_attention(const Scope& block, Value x, Value narrow, Lists list, const LatentAttention& how) {
  return attend_to_latents(block, x, narrow, list, how);
}

Value narrow_queries(const Scope& block, Value x) {
  return block.rms_norm(block.linear(x, "attn_q_a", block.count("attention.q_lora_rank")), "attn_q_a_norm");
}

const Tensor& stack_of(const Scope& block, std::string_view name, size_t columns, size_t rows, size_t heads) {
  const bool is_flat = block.shape_of(name).size() == 2;
  return is_flat ? block.tensor(name, {columns, rows * heads}) : block.tensor(name, {columns, rows, heads});
}

}  // namespace lamina
