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
insitu \\- filter and encode media on a CPU or a GPU, with the same bytes on every device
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
.SH SEE ALSO
The pages in share/doc/insitu/docs, starting with command.md.
END
