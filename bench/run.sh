#!/bin/bash
# Fetches the peers, builds the benchmarks, packs them into build-bench/pack, and runs them there.
# Usage: bench/run.sh [--pack-only] [SUITE]...
set -euo pipefail
cd "$(dirname "$0")/.."
peers=${INSITU_PEERS:-$PWD/build-peers}
build=${INSITU_BENCH_BUILD:-build-bench}

bench/peers/fetch.sh "$peers"
bench/peers/halide.sh "$peers"
bench/peers/kompute.sh "$peers" || echo "Kompute did not build, so it is left out." >&2
tools/python_env.sh test >/dev/null
tools/configure.sh "$build" -DINSITU_BENCH=ON -DINSITU_PEERS="$peers"
cmake --build "$build" -j "${JOBS:-$(nproc)}"
bench/pack.sh "$build" "$peers" "$build/pack"
if [ "${1:-}" != --pack-only ]; then
    PYTHON=$(tools/python_env.sh bench) "$build/pack/suites.sh" "$@"
fi
