#compdef insitu
# Commands and options come from insitu's own help.
local program=$words[1] depth=2
[[ $words[2] == bench ]] && depth=3

if (( CURRENT <= depth )); then
    compadd -- $($program --help | sed -n '/^Commands:/,/^$/s/^  \([a-z0-9]*\) .*/\1/p')
elif [[ $words[CURRENT-1] == --device ]]; then
    compadd auto cpu cuda vulkan
elif [[ $PREFIX == -* ]]; then
    compadd -- $($program $words[2,depth] --help 2>/dev/null |
        sed -n 's/^  \(-.,\|   \) \(--[a-z0-9-]*\).*/\2/p')
else
    _files
fi
