#!/bin/sh
# Gives every kernel of every pipeline in a folder to a checker, or to a compiler for another processor.
# Usage: validate.sh EMIT_PIPELINE ptxas|spirv-val|gcc|clang|aarch64-linux-gnu-gcc FOLDER [MORE_PATH]
set -eu
emit=$1 checker=$2 folder=$3
PATH=$PATH${4:+:$4}
if ! command -v "$checker" >/dev/null; then
    echo "skipped: $checker is not installed"
    exit 77
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for pipeline in "$folder"/*.pipe; do
    "$emit" "$pipeline" "$work/$(basename "$pipeline" .pipe)"
done
case $checker in
ptxas) ending=.ptx options="-O0 --gpu-name sm_75 --warning-as-error -o $work/binary" ;;
spirv-val) ending=.spv options="--target-env vulkan1.1" ;;
aarch64*) ending=neon.c options="-O1 -w -c -o $work/binary" ;;
*)
    [ "$(uname -m)" = x86_64 ] || exit 77
    ending=avx512.c options="-O1 -w -c -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi -o $work/binary"
    ;;
esac
for kernel in "$work"/*"$ending"; do
    # shellcheck disable=SC2086
    "$checker" $options "$kernel"
done
