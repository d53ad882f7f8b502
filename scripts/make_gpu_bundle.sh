#!/usr/bin/env bash
# make_gpu_bundle.sh FOLDER: gathers what `check` needs on a machine with a GPU and no network.
set -euo pipefail
bundle=$1
rm -rf "$bundle"
mkdir -p "$bundle"/{bin,lib,cmake,src/backends}

programs=(build/lamina build/lamina_backends_test build/lamina_engine_test)
cp "${programs[@]}" build/liblamina-cuda.so "$bundle/bin"
strip "$bundle"/bin/*
# The C and C++ runtimes are that machine's own, which its CUDA libraries were built for.
ldd "${programs[@]}" | awk '/=> \// && !/lib(c|m|dl|pthread|resolv|stdc\+\+|gcc_s)\.so/ { print $3 }' | sort -u |
  xargs cp --dereference --target-directory "$bundle/lib"

cp -r tests/zoo tests/gpu/{check,speed,torch_llama}.py "$bundle"
find "$bundle" -name __pycache__ -prune -exec rm -r {} +
mv "$bundle/check.py" "$bundle/check"

# So that kernels can be tuned there.
cp -r cmake/cuda "$bundle/cmake"
cp -r src/{base,formats,graph} "$bundle/src"
cp -r src/backends/{cuda,candidate.h} "$bundle/src/backends"

limit=60
megabytes=$(du --summarize --block-size=1MB "$bundle" | cut -f1)
echo "$bundle has $megabytes MB, and must stay under $limit"
((megabytes < limit))
