#!/bin/sh
# Gives every kernel of every pipeline in a folder to the maker's own checker.
# Usage: validate.sh EMIT_PIPELINE ptxas|spirv-val FOLDER [MORE_PATH]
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
if [ "$checker" = ptxas ]; then
    for kernel in "$work"/*.ptx; do
        ptxas -O0 --gpu-name sm_75 --warning-as-error "$kernel" -o "$work/binary"
    done
else
    for kernel in "$work"/*.spv; do
        spirv-val --target-env vulkan1.1 "$kernel"
    done
fi
