#!/bin/sh
# Runs every test under AddressSanitizer and UBSan, and those with threads under ThreadSanitizer.
# Usage: tools/sanitize.sh [CMAKE_OPTION...]
set -eu
cd "$(dirname "$0")/.."
export INSITU_TEST_SLOW=1

configure() {
    folder=$1
    sanitizers=$2
    shift 2
    tools/configure.sh "$folder" -DINSITU_TESTS=ON -DINSITU_SANITIZE="$sanitizers" \
        -DCMAKE_C_FLAGS_RELEASE=-O1 -DCMAKE_CXX_FLAGS_RELEASE=-O1 \
        -DINSITU_CUDA_ARCHITECTURES=75 "$@"
}

configure build-address address,undefined "$@"
cmake --build build-address -j "${JOBS:-2}"
tools/test.sh build-address

# The pool, the caches, sequences and the command's crew. Lavapipe cannot run under this sanitizer.
configure build-thread thread -DINSITU_VULKAN=OFF "$@"
cmake --build build-thread -j "${JOBS:-2}" --target threaded_tests
tools/test.sh build-thread --tests-regex \
    '^((soak|test_runtime|test_streams|test_pipeline_run)\.(cpu|cuda-sim)|test_jpeg\.cpu|cli\.job)$'
