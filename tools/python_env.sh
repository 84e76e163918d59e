#!/bin/sh
# Makes the Python environment that tools/NAME-requirements.txt describes, and prints its python.
# Usage: tools/python_env.sh test|lint|heavy|bench
set -eu
cd "$(dirname "$0")/.."
requirements=tools/$1-requirements.txt
folder=$PWD/build-python/$1

if [ -n "${INSITU_NO_INSTALL:-}" ] && [ ! -d "$folder" ]; then
    command -v python3
    exit
fi
mkdir -p build-python/
exec 9>"$folder.lock"
flock 9
if ! cmp -s "$requirements" "$folder/installed.txt"; then
    [ -x "$folder/bin/pip" ] || "${PYTHON:-/usr/bin/python3}" -m venv "$folder" >&2
    "$folder/bin/pip" install -q --disable-pip-version-check -r "$requirements" >&2
    cp "$requirements" "$folder/installed.txt"
fi
echo "$folder/bin/python"
