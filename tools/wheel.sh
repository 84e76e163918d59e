#!/bin/bash
# Builds the source archive, a wheel from it, and a repaired wheel that carries the command's
# libraries. They land in dist/. Usage: tools/wheel.sh
set -euo pipefail
cd "$(dirname "$0")/.."
tools/packages.sh build package
python=$(tools/python_env.sh wheel)
rm -rf dist build-wheel
"$python" -m build --outdir build-wheel
PATH=$(dirname "$python"):$PATH "$python" -m auditwheel repair --strip --wheel-dir dist build-wheel/*.whl
mv build-wheel/*.tar.gz dist
