# shellcheck shell=bash
# Completion for effcode. The words come from the command's own help.

_effcode() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} topic=() help words
    ((COMP_CWORD > 1)) && topic=("${COMP_WORDS[1]}")
    ((COMP_CWORD > 2)) && [[ ${topic[0]} == learn ]] && topic+=("${COMP_WORDS[2]}")
    help=$("$1" "${topic[@]}" --help 2>/dev/null)

    # Bash splits --method=sobi into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $before == = ]]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if [[ $word == -* ]]; then
        words=$(sed -En 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")
    elif [[ $before == --* ]]; then
        words=$(grep -F -- " $before=" <<<"$help" | grep -Eo '[a-z0-9-]+(\|[a-z0-9-]+)+' | tr '|' ' ')
    else
        words=$(sed -En '/^(Commands|Kinds):/,/^$/ s/^  ([a-z]+) .*/\1/p' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _effcode effcode
