#!/bin/sh
# Builds Kompute's C++ library from the source of the kp package. Its own build would fetch from
# GitHub, so this compiles the files directly. Usage: bench/peers/kompute.sh PREFIX
set -eu
prefix=${1:?usage: bench/peers/kompute.sh PREFIX}
version=0.9.0

[ -f "$prefix/lib/libkompute.a" ] && exit 0
action=create
[ -d "$prefix/conda-meta" ] && action=install
[ -f "$prefix/include/fmt/format.h" ] ||
    micromamba "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge fmt

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m pip download --quiet --no-deps --no-binary kp --dest "$work" "kp==$version"
tar -xf "$work/kp-$version.tar.gz" -C "$work"
source=$work/kp-$version/src

cp -r "$source/include/kompute" "$prefix/include/"
printf '#include <fmt/ranges.h>\n' >"$work/all.cpp"
printf '#include "%s"\n' "$source"/*.cpp >>"$work/all.cpp"
c++ -std=c++17 -O2 -fPIC -w -DNDEBUG -DFMT_HEADER_ONLY -DKOMPUTE_OPT_LOG_LEVEL_DISABLED=1 \
    -DKOMPUTE_DISABLE_VK_DEBUG_LAYERS=1 -I"$prefix/include" -c "$work/all.cpp" -o "$work/kompute.o"
ar rcs "$prefix/lib/libkompute.a" "$work/kompute.o"
