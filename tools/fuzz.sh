#!/bin/bash
# Builds the libFuzzer targets of tests/fuzz, with AddressSanitizer and UBSan, and runs them.
# Usage: tools/fuzz.sh [SECONDS [TARGET...]]
# With no argument each target makes the same few runs every time. With SECONDS each searches for
# that long, going on from build-fuzz/corpus. To repeat a finding, give its file to the target:
#   build-fuzz/tests/fuzz/fuzz_text build-fuzz/findings/text-crash-...
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-}
[ $# -eq 0 ] || shift
[ $# -gt 0 ] || set -- files text builder arguments code
declare -A runs=([files]=10000 [text]=1500 [builder]=1000 [arguments]=1000 [code]=3000)

python=$(tools/python_env.sh test)
# Without -no-pie, clang 14's AddressSanitizer crashes at random on newer kernels.
CC=clang CXX=clang++ tools/configure.sh build-fuzz -DINSITU_TESTS=ON -DINSITU_CUDA=OFF \
    -DINSITU_VULKAN=OFF -DINSITU_SANITIZE=address,undefined -DCMAKE_EXE_LINKER_FLAGS=-no-pie \
    -DCMAKE_C_FLAGS_RELEASE="-O1 -fsanitize=fuzzer-no-link" >/dev/null
cmake --build build-fuzz -j "${JOBS:-2}" --target fuzzers
cd build-fuzz
rm -rf seeds
"$python" ../tests/fuzz/seeds.py . seeds
mkdir -p findings

# The short run must not depend on whether the processor has AVX-512.
if [ -z "$seconds" ] && grep -qw avx2 /proc/cpuinfo; then
    export INSITU_CPU=avx2
fi

for target; do
    if [ -n "$seconds" ]; then
        mkdir -p "corpus/$target"
        options=(-max_total_time="$seconds" -timeout=20 "corpus/$target" "seeds/$target")
    else
        # Compared values include addresses, and a folder's order varies: neither may steer it.
        seeds=$(printf '%s,' "seeds/$target"/*)
        options=(-seed=1 -runs="${runs[$target]}" -use_cmp=0 -use_memmem=0 -seed_inputs="${seeds%,}")
    fi
    if ! "tests/fuzz/fuzz_$target" -max_len=6000 \
        -artifact_prefix="findings/$target-" "${options[@]}" >"$target.log" 2>&1; then
        tail -n 80 "$target.log"
        exit 1
    fi
    echo "$target: $(grep -a DONE "$target.log")"
done
