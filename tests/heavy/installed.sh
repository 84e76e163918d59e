#!/bin/bash
# Installs a build, packs it as a .deb, and builds and runs the examples against what was installed.
# Usage: tests/heavy/installed.sh BUILD_FOLDER
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
build=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake --install "$build" --prefix first >/dev/null
mv first prefix
prefix=$work/prefix
PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name insitu.pc)")
libraries=$(dirname "$PKG_CONFIG_PATH")
export PKG_CONFIG_PATH PATH=$prefix/bin:$PATH
[ "$(insitu --version)" = "insitu $(pkg-config --modversion insitu)" ]
readelf -d "$libraries/libinsitu.so" | grep -q 'SONAME.*libinsitu\.so\.0'
if nm -D --defined-only --format=posix "$libraries/libinsitu.so" | grep -v '^insitu_'; then
    echo "the library exports foreign names" >&2
    exit 1
fi

read -ra flags < <(pkg-config --cflags --libs insitu)
examples=$prefix/share/doc/insitu/examples
# The others need more than the library: ctest builds them.
for example in encode replay own_operation; do
    for compiler in "gcc -x c -std=c11" "g++ -x c++ -std=c++20"; do
        echo "$example: $compiler"
        $compiler -Wall -Werror "$examples/$example.c" "${flags[@]}" -lm -o example
        LD_LIBRARY_PATH=$libraries ./example
    done
done

cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(insitu 0.1 REQUIRED)
foreach(library insitu insitu_static)
  add_executable(with_\${library} $examples/encode.c)
  target_link_libraries(with_\${library} insitu::\${library})
endforeach()
END
cmake -S . -B user -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build user >/dev/null
user/with_insitu shared.jpg
user/with_insitu_static static.jpg
cmp shared.jpg static.jpg

groff -man -ww -Tascii -P-cbou "$prefix/share/man/man1/insitu.1" >manual 2>warnings
[ ! -s warnings ]
grep -q -- '--quality N' manual

completions() {
    COMP_WORDS=(insitu "$@")
    COMP_CWORD=$#
    _insitu
    echo "${COMPREPLY[*]}"
}
# shellcheck source=packaging/completion.bash
. "$prefix/share/bash-completion/completions/insitu"
[ "$(completions jp)" = jpeg ]
[ "$(completions jpeg --qual)" = --quality ]
[ "$(completions bench jpeg --ru)" = --runs ]
[ "$(completions jpeg --device v)" = vulkan ]
zsh -n "$prefix/share/zsh/site-functions/_insitu"

cpack --config "$build/CPackConfig.cmake" -B deb >/dev/null
dpkg-deb --field deb/insitu_*.deb Depends | grep -q libpng
dpkg-deb --extract deb/insitu_*.deb root
root/usr/bin/insitu jpeg shared.jpg -o again.jpg
cmp root/usr/include/insitu/insitu.h "$source/include/insitu/insitu.h"
echo "The installed copy and the .deb work."
