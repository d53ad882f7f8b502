#include "layers/mamba.h"

#include "layers/model.h"

namespace lamina::models {
namespace {

void mixers_alone(Model& m, Value (*mixer)(const Block&, Value)) {
  Value x = m.embed();
  for (const Block& b : m.blocks()) x = b.finish(x + mixer(b, b.rms_norm(x, "attn_norm")));
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace

// Mamba, Falcon Mamba
void mamba(Model& m) { mixers_alone(m, mamba_mixer); }
// Mamba-2, Codestral Mamba
void mamba2(Model& m) { mixers_alone(m, mamba2_mixer); }

}  // namespace lamina::models
