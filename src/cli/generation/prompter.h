#pragma once

#include "cli/generation/generation_flags.h"
#include "engine/jobs.h"
#include "engine/load.h"
#include "text/chat/chat_format.h"

namespace lamina::cli {

// Turns texts and conversations into jobs for one model. It reads no weights; the blueprint must outlive it.
class Prompter {
 public:
  Prompter(const Blueprint& blueprint, const GenerationFlags& flags);

  const std::shared_ptr<const Tokenizer>& tokenizer() const { return tokenizer_; }
  const ReplySettings& settings() const { return settings_; }
  bool has_template() const;
  // Then a reply answers its prompt, as a translation does, and does not continue it.
  bool has_encoder() const { return blueprint_.plan.has_source; }

  GenerateJob completion(std::string_view text, const ReplySettings& settings);
  GenerateJob reply(std::span<const Message> messages, const ReplySettings& settings);

  // Made on first use, so that a faulty template does not stand in the way of raw text.
  const ChatFormat& format();

 private:
  const Blueprint& blueprint_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  ReplySettings settings_;
  bool shifts_context_;
  std::string template_source_;
  std::optional<ChatFormat> format_;
  std::optional<ReplyGrammar> grammar_;
};

}  // namespace lamina::cli
