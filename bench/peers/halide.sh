#!/bin/sh
# Compiles Halide's pipelines into PREFIX/halide, which takes a minute or two. The time of its JIT
# goes to PREFIX/halide/jit_ms, for INSITU_HALIDE_JIT_MS.
# Usage: halide.sh PREFIX
set -eu
folder=$1/halide script=$(dirname "$0")/halide_pipelines.py
python=$1/halide-python/bin/python
[ "$(uname -m)" = x86_64 ] || exit 0
if ! cmp -s "$script" "$folder/made_by"; then
    python3 -m venv "$1/halide-python"
    "$python" -m pip install --quiet halide==21.0.0 numpy
    rm -rf "$folder"
    "$python" "$script" "$folder"
    cp "$script" "$folder/made_by"
fi
"$python" "$script" --jit >"$folder/jit_ms"
