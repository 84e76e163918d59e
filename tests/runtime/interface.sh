#!/bin/sh
# Checks what the library shows to the outside.
# Usage: interface.sh COMPILER INCLUDE_FOLDER SHARED_LIBRARY [SANITIZERS]
set -eu
compiler=$1 include=$2 library=$3 sanitizers=${4:-}
export LC_ALL=C

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

strict="-fsyntax-only -Wall -Wextra -Wpedantic -Werror"
for header in "$include"/insitu/*.h; do
    for language in "c -std=c11" "c++ -std=c++11" "c++ -std=c++20"; do
        # shellcheck disable=SC2086
        echo "#include <insitu/${header##*/}>" | "$compiler" -x $language $strict -I"$include" - ||
            fail "${header##*/} does not compile alone as $language"
    done
done

declared=$(cat "$include"/insitu/*.h | tr '\n' ' ' |
    grep -o 'INSITU_API [a-z][^(;]*(' | sed 's/.*[ *]\(insitu_[a-z0-9_]*\)($/\1/' | sort)
exported=$(nm -D --defined-only --format=posix "$library" | cut -d' ' -f1 | sort)
# A sanitizer adds names and libraries of its own.
[ -z "$sanitizers" ] || exported=$(echo "$exported" | grep -v '^_')
[ -n "$declared" ] || fail "found no function in $include"
[ "$declared" = "$exported" ] ||
    fail "declared or exported, but not both:" "$(printf '%s\n' "$declared" "$exported" | sort | uniq -u)"

# C++ callers must find the same names.
uses=$(echo "$declared" | sed 's/.*/auto use_& = \&&;/')
printf '#include <insitu/insitu.h>\n%s\n' "$uses" | "$compiler" -x c++ -I"$include" -S -o - - |
    grep '_Z.*insitu_' && fail "these lack C linkage"

allowed='libc|libm|libpthread|libdl|ld-linux[^.]*'
[ -z "$sanitizers" ] || allowed="$allowed|lib[a-z]*san|libgcc_s"
needed=$(readelf -d "$library" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
echo "$needed" | grep -q '^libc\.' || fail "cannot tell what $library links"
if echo "$needed" | grep -Ev "^($allowed)\.so"; then
    fail "the library must not link these"
fi
