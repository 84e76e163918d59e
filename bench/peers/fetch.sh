#!/bin/sh
# Fetches the peers that are libraries. Needs micromamba. Usage: bench/peers/fetch.sh PREFIX
set -eu
prefix=${1:?usage: bench/peers/fetch.sh PREFIX}
here=$(dirname "$0")

if ! command -v micromamba >/dev/null; then
    echo "The peers come from conda-forge: install micromamba first." >&2
    exit 1
fi
"$here/../../tools/packages.sh" build bench
if [ ! -f "$prefix/include/turbojpeg.h" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        libjpeg-turbo libnvjpeg=13.0 libnvjpeg-dev=13.0
fi
"$here/openjph.sh" "$prefix"
"$here/nvjpeg2k.sh" "$prefix"
