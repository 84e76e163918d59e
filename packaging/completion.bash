# Completion for insitu. Commands and options come from its own help.
_insitu() {
    local program=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]} words=
    local command=("${COMP_WORDS[1]}")
    [ "${command[0]}" != bench ] || command+=("${COMP_WORDS[2]}")

    if [ "$COMP_CWORD" -le ${#command[@]} ]; then
        words=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z0-9]*\) .*/\1/p')
    elif [ "${COMP_WORDS[COMP_CWORD - 1]}" = --device ]; then
        words="auto cpu cuda vulkan"
    elif [[ $current == -* ]]; then
        words=$("$program" "${command[@]}" --help 2>/dev/null |
            sed -n 's/^  \(-.,\|   \) \(--[a-z0-9-]*\).*/\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _insitu insitu
