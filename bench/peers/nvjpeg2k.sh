#!/bin/sh
# Installs nvJPEG2000 from NVIDIA's package on PyPI. Usage: bench/peers/nvjpeg2k.sh PREFIX
set -eu
prefix=${1:?usage: bench/peers/nvjpeg2k.sh PREFIX}

[ -f "$prefix/include/nvjpeg2k.h" ] && exit 0
unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
python3 -m pip install --quiet --no-deps --target "$unpacked" 'nvidia-nvjpeg2k-cu13==0.11.*'
mkdir -p "$prefix/include" "$prefix/lib"
cp "$unpacked/nvidia/nvjpeg2k/lib/libnvjpeg2k.so.0" "$prefix/lib"
ln -sf libnvjpeg2k.so.0 "$prefix/lib/libnvjpeg2k.so"
cp "$unpacked"/nvidia/nvjpeg2k/include/*.h "$prefix/include"
