# Completion of ndtc for bash. It does not need the bash-completion package.
# shellcheck shell=bash

_ndtc_words() {
    mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -P "${2-}" -W "$1" -- "${cur#"${2-}"}")
}

# The item after the last comma.
_ndtc_list() {
    _ndtc_words "$1" "${cur%"${cur##*,}"}"
}

# Directories, and the files that match the pattern.
_ndtc_files() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -o plusdirs -f -X "!$1" -- "$cur")
}

_ndtc_value() {
    local archs='native x86-64 x86-64-v2 x86-64-v3 x86-64-v4 armv8-a armv9-a sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120'
    case $1 in
    --target) _ndtc_words 'cpu cuda' ;;
    --arch) if [[ $command == bundle ]]; then _ndtc_list "$archs"; else _ndtc_words "$archs"; fi ;;
    --bind) _ndtc_words python ;;
    --dtype) _ndtc_list 'bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64' ;;
    --layout) _ndtc_list 'contiguous broadcast transposed strided' ;;
    -o | -I) _ndtc_files '' ;;
    --depfile | --used) _ndtc_files '*' ;;
    --save) [[ $2 != *=* ]] || _ndtc_files '*.npy' ;;
    esac
}

_ndtc_options() {
    _ndtc_words '--help --version'
    case $command in
    cache | doctor) return ;;
    emit) _ndtc_words '-o --ir' ;;
    build) _ndtc_words '-o --bind --depfile' ;;
    run) _ndtc_words '--save --axis --scan' ;;
    bench) _ndtc_words '--axis --scan' ;;
    warm) _ndtc_words '--dtype --layout -j' ;;
    bundle) _ndtc_words '-o --used --dtype --layout -j --depfile' ;;
    esac
    _ndtc_words '--target --arch --check --no-check --strict-fp -g -I -v'
}

_ndtc() {
    local cur=$2 words=() command='' count=0 option='' ended='' word
    COMPREPLY=()
    # bash splits words at "=" and ":".
    for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        if [[ ${#words[@]} -gt 0 && ($word == [=:] || ${words[-1]} == *[=:]) ]]; then words[-1]+=$word; else words+=("$word"); fi
    done
    for word in "${words[@]:1:${#words[@]}-2}"; do
        if [[ $option ]]; then
            option=''
        elif [[ $ended || $word != -[-a-zA-Z]* ]]; then
            ((count++)) || command=$word
        else
            case $word in
            --) ended=1 ;;
            --target | --arch | --save | --axis | --bind | --depfile | --dtype | --layout | --used | -[Ioj]) option=$word ;;
            esac
        fi
    done

    word=${words[-1]}
    if [[ $option ]]; then
        _ndtc_value "$option" "$word"
    elif [[ ! $ended && $word == --*=* ]]; then
        _ndtc_value "${word%%=*}" "${word#*=}"
    elif [[ ! $ended && $word == -* ]]; then
        _ndtc_options
    else
        case $command:$count in
        :0) _ndtc_words 'check emit build run bench warm bundle cache doctor' ;;
        cache:1) _ndtc_words 'dir list prune clear' ;;
        check:* | warm:* | bundle:* | emit:1 | build:1) _ndtc_files '*.py' ;;
        run:1 | bench:1) _ndtc_files '*.py' && _ndtc_words ndt.ops ;;
        run:2 | bench:2) ;;
        run:* | bench:*) _ndtc_files '*.npy' ;;
        esac
    fi
    return 0
}

complete -F _ndtc ndtc
