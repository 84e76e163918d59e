#!/bin/sh
# Draws a picture, encodes it on the best device, and says what happened.
# Usage: tools/demo.sh BUILD_FOLDER
set -eu
insitu=$1/insitu
png=$1/demo.png
jpeg=$1/demo.jpg

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

[ -f "$png" ] || "$1/demo_image" "$png"
show "$insitu" devices

# Named, because --device auto would keep one picture on the CPU.
device=$("$insitu" devices | sed -n '1s/ .*//p')
show "$insitu" jpeg "$png" -o "$jpeg" --quality 90 --device "$device"
echo "$png ($(wc -c <"$png") bytes) became $jpeg ($(wc -c <"$jpeg") bytes) on $device."

if [ "$device" != cpu ]; then
    "$insitu" jpeg "$png" -o - --quality 90 --device cpu | cmp - "$jpeg"
    echo "The CPU gives the same bytes."
fi
show "$insitu" bench jpeg "$png" --quality 90 --device "$device"
