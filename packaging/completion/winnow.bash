# shellcheck shell=bash
# Completion of winnow in bash. The program says what may follow: see src/cli/complete.c.

# Sets `words` to those up to the cursor. Bash cuts them at = and : too, so the parts are joined again.
_winnow_words() {
    local line=${COMP_LINE:0:COMP_POINT} word i
    words=()
    for ((i = 0; i <= COMP_CWORD; i++)); do
        [[ $i -gt 0 && $line != [[:space:]]* ]] || words+=("")
        line=${line#"${line%%[![:space:]]*}"}
        word=${COMP_WORDS[i]}
        [[ $i -lt $COMP_CWORD ]] || word=$line
        line=${line:${#word}}
        words[-1]+=$word
    done
    # Nothing on the line is evaluated, so only plain quoting is undone.
    for i in "${!words[@]}"; do
        words[i]=${words[i]//[\\\"\']/}
    done
}

_winnow() {
    local words lines line typed=${2//[\\\"\']/}
    _winnow_words
    mapfile -t lines < <("${1/#\~\//$HOME/}" complete -- "${words[@]:1}" 2>/dev/null)
    COMPREPLY=()
    case ${lines[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    prefixes) compopt -o nospace ;;
    esac
    for line in "${lines[@]:1}"; do
        line=${line%%$'\t'*}
        printf -v line %q "${line:${#words[-1]}-${#typed}}" # Bash replaces only what follows the last = or :.
        COMPREPLY+=("$line")
    done
}

complete -F _winnow winnow
