#!/bin/sh
# Runs every test under AddressSanitizer and UBSan, and those with threads under ThreadSanitizer.
# Usage: tools/sanitize.sh [CMAKE_OPTION...]
set -eu
cd "$(dirname "$0")/.."
export INSITU_TEST_SLOW=1

build() {
    folder=$1
    sanitizers=$2
    shift 2
    tools/configure.sh "$folder" -DINSITU_TESTS=ON -DINSITU_SANITIZE="$sanitizers" \
        -DCMAKE_C_FLAGS_RELEASE=-O1 -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
        -DINSITU_CUDA_ARCHITECTURES=75 "$@"
    cmake --build "$folder" -j "${JOBS:-2}"
}

build build-address address,undefined "$@"
tools/test.sh build-address

build build-thread thread "$@"
tools/test.sh build-thread/tests/runtime
tools/test.sh build-thread/tests/jpeg
tools/test.sh build-thread/tests/cli --tests-regex '^cli\.job$'
