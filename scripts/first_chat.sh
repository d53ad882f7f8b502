#!/usr/bin/env bash
# Chats with MODEL, a path or a name on the hub, or else with a small one. Without a terminal it asks one question.
set -euo pipefail
lamina=build/lamina
chat_model=HuggingFaceTB/SmolLM2-135M-Instruct spare_model=openai-community/gpt2

model=${MODEL:-}
model=${model/#\~\//$HOME/}
if [[ -z $model ]]; then
  source=(-hf "$chat_model")
  if ! "$lamina" inspect "${source[@]}" >/dev/null; then
    echo "Trying $spare_model instead, which continues text and was not trained to chat." >&2
    source=(-hf "$spare_model")
  fi
elif [[ ! -e $model && $model =~ ^[[:alnum:]][^/:]*/[^/:]+(:.+)?$ && ${model%%:*} != *.gguf ]]; then
  source=(-hf "$model")
else
  source=(-m "$model")
fi

[[ -t 0 && -t 1 ]] && exec "$lamina" run "${source[@]}"
question="What is the capital of France?"
echo "> $question"
exec "$lamina" run "${source[@]}" -p "$question" -n 100 --temp 0 </dev/null
