#!/usr/bin/env bash
# conformance.sh KIT: compares build/lamina with llama.cpp and Jinja2 through the conformance kit.
# SEEDS names the seeds to run, and TEMPLATES a folder of chat templates.
set -euo pipefail
kit=$1 lamina=$PWD/build/lamina
if [[ ! -x $kit/check ]]; then
  echo "There is no conformance kit in $kit; name its folder with KIT=" >&2
  exit 1
fi

for seed in ${SEEDS:-0 1 2 3}; do
  "$kit/check" "$lamina" --identical --seed "$seed"
done
"$kit/check-text" "$lamina"
"$kit/check-text" "$lamina" --rules
if [[ -n ${TEMPLATES:-} ]]; then
  "$kit/check-text" "$lamina" --templates "$TEMPLATES"
else
  echo "skipped the chat templates: TEMPLATES names no folder of them"
fi
