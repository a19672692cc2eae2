# Bash completion for rwc and rwgraph. Commands and options come from --help.

_rwc_complete() {
    local word=${COMP_WORDS[COMP_CWORD]} line=${COMP_LINE:0:COMP_POINT} program=("$1") choices
    [ "$word" != = ] || word=
    if [[ $1 == *rwgraph && $COMP_CWORD -gt 1 ]]; then
        program+=("${COMP_WORDS[1]}")
    fi
    case ${line##* } in
    --target=*) choices="tensorflow tensorflow-onednn onnx onnxruntime native" ;;
    --numerics=*) choices="exact rounding fast" ;;
    --precision=*) choices="f32 bf16" ;;
    --*=*) return ;;
    -*) choices=$("${program[@]}" --help 2>/dev/null | grep -oE -- '--[A-Za-z][A-Za-z-]*=?' | sort -u) ;;
    *)
        [[ $1 == *rwgraph && $COMP_CWORD -eq 1 ]] || return
        choices=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    [[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace 2>/dev/null
}

complete -o default -F _rwc_complete rwc rwgraph
