# shellcheck shell=bash
# Completion for raysum. It needs the bash-completion package.

# A line is COMMAND NAME KIND [WORD...]. NAME is an option, or "operand". KIND is "file", "folder" or
# "word", or "flag" if a value can follow only after "=". The build makes them from the option table.
_raysum_table() {
    cat <<'END'
raysum --version flag
@COMPLETIONS@
END
}

_raysum() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s -n : || return

    local command=raysum name rest
    ((cword == 1)) || command=${words[1]}
    local -A takes=([--help]=flag)
    while read -r name rest; do
        takes[$name]=$rest
    done < <(_raysum_table | awk -v command="$command" '$1 == command { $1 = ""; print }')

    if [[ " ${words[*]:1:cword-1} " == *" -- "* ]]; then
        name=operand
    elif [[ $split == true || ($prev == -* && ${takes[$prev]:-flag} != flag*) ]]; then
        name=$prev
    elif [[ $cur == -* || ${takes[operand]:-} == word ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${!takes[*]}" -X '!-*' -- "$cur")
        return
    else
        name=operand
    fi

    local kind choices
    read -r kind choices <<<"${takes[$name]:-}"
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
    case $kind in
    file) _filedir ;;
    folder) _filedir -d ;;
    esac
    __ltrim_colon_completions "$cur" # bash replaces only what follows a colon in a name
}

complete -F _raysum raysum
