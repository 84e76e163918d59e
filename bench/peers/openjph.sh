#!/bin/sh
# Installs OpenJPH from conda-forge. Usage: bench/peers/openjph.sh PREFIX
set -eu
prefix=${1:?usage: bench/peers/openjph.sh PREFIX}

[ -f "$prefix/include/openjph/ojph_codestream.h" ] && exit 0
action=create
[ -d "$prefix/conda-meta" ] && action=install
micromamba "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    openjph=0.31
