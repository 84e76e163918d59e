#!/bin/sh
# Prints the manual page, made from the command's own help so that the two cannot differ.
# Usage: manual.sh PROGRAM
set -eu
insitu=$1

# An option's line is its flags, two or more spaces, and what it does.
section() {
    "$insitu" "$@" --help | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e '/^$/d' \
        -e 's/^Usage: \(.*\)/.SS \1/' \
        -e 's/^  *\(\\-\([^ ]\| [^ ]\)*\)  *\(.*\)/.TP\n.B \1\n\\\&\3/'
}

cat <<END
.TH INSITU 1 "" "$("$insitu" --version)"
.SH NAME
insitu \\- encode and filter images, and make speech features, on a CPU or a GPU
.SH SYNOPSIS
.B insitu
COMMAND [OPTION]... IN... \\-o OUT
.SH COMMANDS
END
for command in $("$insitu" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z0-9]*\) .*/\1/p'); do
    if [ "$command" = bench ]; then section bench jpeg; else section "$command"; fi
done
cat <<'END'
.SH EXIT STATUS
0 when done. 1 if an input, an output or the device failed; the other outputs are still written.
2 for wrong usage, when nothing is written.
.SH ENVIRONMENT
.TP
.B INSITU_TRACE
If 1, print every launch, allocation, wait and copy.
.TP
.B INSITU_CPU
The instruction set to use: scalar, avx2, avx512 or neon.
.TP
.B INSITU_CACHE_DIR
The folder for compiled code, by default ~/.cache/insitu. If empty, none is kept.
.TP
.B INSITU_CC
The C compiler for pipelines on the CPU, or none for the interpreter.
.TP
.B INSITU_VULKAN_DISABLE
Vulkan features to do without, as listed in vulkan.md.
.SH SEE ALSO
The pages in share/doc/insitu/docs, starting with command.md.
END
