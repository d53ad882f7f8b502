#pragma once

#include "cli/flags/model_flags.h"
#include "server/settings.h"

namespace lamina::cli {

// The flags that only a server has.
class ServerFlags {
 public:
  void declare(Flags& flags);
  server::Settings settings(const ModelFlags& model) const;

 private:
  void declare_models(Flags& flags);
  void declare_access(Flags& flags);
  void declare_limits(Flags& flags);

  server::Settings settings_;
  bool holds_back_adapters_ = false;
  size_t most_sequences_ = ModelOptions().most_sequences;
};

}  // namespace lamina::cli
