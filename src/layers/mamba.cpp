#include "layers/mamba.h"

namespace lamina {

Value mamba_mixer(const Block& b, Value x) {
  const size_t inner = b.count("ssm.inner_size");
  const size_t size = b.count("ssm.state_size");
  const auto normalized = [&](Value part, std::string_view name) {
    if (b.has(name)) return b.rms_norm(part, name);
    return b.flag("ssm.dt_b_c_rms") ? b.rms_norm(part) : part;
  };

  const std::vector<Value> in = b.linears(x, "ssm_in", {inner, inner});
  x = silu(convolve(b, in[0], "ssm_conv1d", b.count("ssm.conv_kernel")));
  const std::vector<Value> choice = b.linears(x, "ssm_x", {b.count("ssm.time_step_rank"), size, size});
  const Value step = softplus(b.linear(normalized(choice[0], "ssm_dt_norm"), "ssm_dt", inner));
  const Value write = normalized(choice[1], "ssm_b_norm");
  const Value read = normalized(choice[2], "ssm_c_norm");
  const Value y = select_states(b, x, step, write, read, "ssm_a");
  return b.linear((y + x * b.vector("ssm_d", inner)) * silu(in[1]), "ssm_out");
}

Value mamba2_mixer(const Block& b, Value x) {
  const size_t inner = b.count("ssm.inner_size");
  const size_t heads = b.count("ssm.time_step_rank");
  const size_t groups = b.count("ssm.group_count");
  const size_t keys = groups * b.count("ssm.state_size");
  if (keys == 0) b.refuse(groups == 0 ? "ssm.group_count" : "ssm.state_size", "must be at least 1");

  const std::vector<Value> in = b.linears(x, "ssm_in", {inner, inner + 2 * keys, heads});
  const Value mixed = silu(convolve(b, in[1], "ssm_conv1d", b.count("ssm.conv_kernel")));
  const Value step = softplus(in[2] + b.vector("ssm_dt.bias", heads));
  const Value write = slice(mixed, inner, keys).split(groups);
  const Value read = slice(mixed, inner + keys, keys).split(groups);
  Value y = state_space(b, slice(mixed, 0, inner), step, write, read);
  y = y * silu(in[0]);
  return b.linear(b.has("ssm_norm") ? b.rms_norm(y.split(groups), "ssm_norm") : y, "ssm_out");
}

Value state_space(const Block& b, Value x, Value step, Value write, Value read) {
  x = x.split(step.width());
  const Value decay = exp(step * b.vector("ssm_a", step.width()));
  const Value y = associate({read, write, x}, {.rule = Association::Rule::add, .decay = decay, .rate = step});
  return y + x * by_head(b, "ssm_d", x);
}

}  // namespace lamina
