#!/bin/bash
# Runs the named checks, or all of them, and fails if any does. `format` rewrites files instead.
# Usage: tools/lint.sh [layout|tidy|python|shell|format]...
set -euo pipefail
cd "$(dirname "$0")/.."
venv=build-python/lint

# Prints the project's files that match the patterns, each followed by a zero byte.
sources() {
    local pattern
    for pattern; do
        find . \( -path ./build -o -path './build-*' -o -path ./shared -o -name '.?*' -type d \) \
            -prune -o -type f -name "$pattern" -print0
    done
}

c_sources() {
    sources '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh'
}

install_python_tools() {
    tools/python_env.sh lint >/dev/null
}

run_layout() {
    c_sources | xargs -0 clang-format --dry-run --Werror
}

run_format() {
    c_sources | xargs -0 clang-format -i && install_python_tools &&
        sources '*.py' | xargs -0 -r "$venv/bin/ruff" format
}

# The sources in the compile database, less those that the build generates.
compiled_sources() {
    sed -n 's/^ *"file": "\(.*\.\(c\|cpp\)\)",\{0,1\}$/\1/p' build-lint/compile_commands.json |
        grep -v /build-lint/ | sort -u
}

run_tidy() {
    local peers=${INSITU_PEERS:-$PWD/build-peers} bench=ON
    if [ ! -f "$peers/include/turbojpeg.h" ]; then
        echo "lint: bench/ is left out, because its peers are not in $peers (see INSITU_PEERS)"
        bench=OFF
    fi
    tools/configure.sh build-lint -DINSITU_TESTS=ON -DINSITU_BENCH=$bench -DINSITU_PEERS="$peers" \
        -DINSITU_CUDA_ARCHITECTURES=75 >/dev/null || return
    compiled_sources | xargs -d '\n' -n 1 -P "${JOBS:-2}" clang-tidy -p build-lint --quiet \
        --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics
}

run_python() {
    install_python_tools || return
    local status=0
    sources '*.py' | xargs -0 -r "$venv/bin/ruff" check --quiet || status=1
    sources '*.py' | xargs -0 -r "$venv/bin/ruff" format --check --quiet || status=1
    sources '*.py' | sed -z '\|^\./tests/|d' | xargs -0 -r "$venv/bin/mypy" --strict || status=1
    return "$status"
}

run_shell() {
    sources '*.sh' '*.bash' | xargs -0 shellcheck .ci/run
}

[ $# -gt 0 ] || set -- layout shell python tidy
failed=()
for check; do
    echo "lint: $check"
    case $check in
    layout) run_layout ;;
    format) run_format ;;
    tidy) run_tidy ;;
    python) run_python ;;
    shell) run_shell ;;
    *) false ;;
    esac || failed+=("$check")
done
if [ ${#failed[@]} -gt 0 ]; then
    echo "lint: failed or unknown: ${failed[*]}" >&2
    exit 1
fi
