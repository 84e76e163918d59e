#!/bin/bash
# Runs the named suites of a packed folder, or all, and writes results/ beside this file.
# Usage: suites.sh [SUITE]...   PYTHON names an interpreter that has the Python peers.
set -uo pipefail
cd "$(dirname "$0")" || exit
python=${PYTHON:-python3}
export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} PYTHONPATH=$PWD/python
export INSITU_BENCH_JSON=$PWD/results/rows.jsonl INSITU_EXAMPLES=$PWD/examples
[ ! -f data/jit_ms ] || export INSITU_HALIDE_JIT_MS=${INSITU_HALIDE_JIT_MS:-$(<data/jit_ms)}
insitu=python/insitu/bin/insitu

has() {
    "$insitu" devices | grep "^$1" | grep -qv llvmpipe || ! echo "SKIPPED: no $1 GPU"
}

run() {
    case $1 in
    mel_cpu) "$python" bench/mel_cpu.py "$insitu" data/speech ;;
    mel_gpu) ! has cuda || bin/bench_mel_gpu data/speech ;;
    *_cuda) ! has cuda || "bin/bench_$1" data/frame ;;
    vulkan_*) ! has vulkan || "bin/bench_$1" data/frame ;;
    *) if [ -f "bench/$1.py" ]; then "$python" "bench/$1.py" data/frame; else "bin/bench_$1" data/frame; fi ;;
    esac
}

[ $# -gt 0 ] || set -- jpeg_cuda j2k_cuda mel_gpu pipeline vulkan_jpeg vulkan_replay jpeg_cpu j2k_cpu \
    mel_cpu scaling whole_jobs python_calls ray_workers
mkdir -p results
: >"$INSITU_BENCH_JSON"
failed=()
for suite; do
    printf '\n== %s\n' "$suite"
    run "$suite" || failed+=("$suite")
done
"$python" bench/report.py results
if [ ${#failed[@]} -gt 0 ]; then
    echo "Failed: ${failed[*]}" >&2
    exit 1
fi
