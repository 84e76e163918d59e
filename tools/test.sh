#!/bin/sh
# Runs the tests of a build folder, or of one of its subfolders.
# Usage: tools/test.sh FOLDER [CTEST_OPTION...]
set -eu
folder=$1
shift
skipped=$folder/Testing/Temporary/LastTestsDisabled.log
rm -f "$skipped"
status=0
ctest --test-dir "$folder" --parallel "${JOBS:-2}" --output-on-failure --no-tests=error "$@" ||
    status=$?
if [ -s "$skipped" ]; then
    echo "The skipped tests need a device that this machine lacks."
fi
exit "$status"
