#include "layers/delta_net.h"

#include <array>
#include <cmath>

#include "base/error.h"

namespace lamina {
namespace {

struct DeltaSizes {
  size_t key_heads;
  size_t heads;
  size_t keys;  // the columns of all heads
  size_t values;
};

DeltaSizes delta_sizes(const Block& b) {
  const size_t key_heads = b.count("ssm.group_count");
  const size_t heads = b.count("ssm.time_step_rank");
  const size_t values = b.count("ssm.inner_size");
  const size_t key_size = b.count("ssm.state_size");
  if (key_size == 0) b.refuse("ssm.state_size", "must be at least 1");
  if (heads == 0 || values % heads != 0) {
    b.refuse("ssm.time_step_rank", fmt::format("{} heads do not divide an inner size of {}", heads, values));
  }
  if (key_heads == 0 || heads % key_heads != 0) {
    b.refuse("ssm.group_count", fmt::format("{} value heads cannot share {} key heads", heads, key_heads));
  }
  return {key_heads, heads, key_heads * key_size, values};
}

// Queries, keys and values side by side, and the output's gate. Older files hold all four for each key head in turn.
std::pair<Value, Value> content_and_gate(const Block& b, Value x, DeltaSizes sizes) {
  if (!b.has("ssm_in")) {
    return {b.linear(x, "attn_qkv", 2 * sizes.keys + sizes.values), b.linear(x, "attn_gate", sizes.values)};
  }
  const Value all = b.linear(x, "ssm_in", 2 * (sizes.keys + sizes.values)).split(sizes.key_heads);
  const size_t key = sizes.keys / sizes.key_heads;
  const size_t value = sizes.values / sizes.key_heads;
  const std::array content{slice_heads(all, 0, key), slice_heads(all, key, key), slice_heads(all, 2 * key, value)};
  return {join(content), slice_heads(all, 2 * key + value, value)};
}

std::pair<Value, Value> beta_and_alpha(const Block& b, Value x, DeltaSizes sizes) {
  if (!b.has("ssm_ba")) return {b.linear(x, "ssm_beta", sizes.heads), b.linear(x, "ssm_alpha", sizes.heads)};
  const Value both = b.linear(x, "ssm_ba", 2 * sizes.heads).split(sizes.key_heads);
  const size_t half = both.head_size() / 2;
  return {slice_heads(both, 0, half), slice_heads(both, half, half)};
}

}  // namespace

Value gated_delta_net(const Block& b, Value x, KeyOrder order) {
  const DeltaSizes sizes = delta_sizes(b);
  const auto [content, gate] = content_and_gate(b, x, sizes);
  const auto [beta, alpha] = beta_and_alpha(b, x, sizes);
  const Value decay = exp(softplus(alpha + b.vector("ssm_dt.bias", sizes.heads)) * b.vector("ssm_a", sizes.heads));

  const Value mixed = silu(convolve(b, content, "ssm_conv1d", b.count("ssm.conv_kernel")));
  const size_t copies = order == KeyOrder::cyclic ? sizes.heads / sizes.key_heads : 1;
  const auto keys_from = [&](size_t first) {
    return repeat(slice(mixed, first, sizes.keys), copies, sizes.keys).split(copies * sizes.key_heads);
  };
  const Heads heads{keys_from(0), keys_from(sizes.keys), slice(mixed, 2 * sizes.keys, sizes.values).split(sizes.heads)};
  const Value y = delta_rule(b, heads, decay, sigmoid(beta));
  return b.linear(y * silu(gate), "ssm_out");
}

Value delta_rule(const Block& b, const Heads& heads, Value decay, Value beta) {
  constexpr float kEpsilon = 1e-6F;
  const float scale = 1 / std::sqrt(static_cast<float>(heads.keys.head_size()));
  const Heads scaled{with_length(heads.queries, scale, kEpsilon), with_length(heads.keys, 1, kEpsilon), heads.values};
  return b.rms_norm(associate(scaled, {.rule = Association::Rule::delta, .decay = decay, .rate = beta}), "ssm_norm");
}

}  // namespace lamina
