#!/bin/sh
# Configures a build folder. A new one uses Ninja if it is there; an old one keeps its generator.
# Usage: tools/configure.sh FOLDER [CMAKE_OPTION...]
set -eu
folder=$1
shift
if [ ! -f "$folder/CMakeCache.txt" ] && command -v ninja >/dev/null; then
    set -- -G Ninja "$@"
fi
exec cmake -S "$(dirname "$0")/.." -B "$folder" "$@"
