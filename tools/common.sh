# shellcheck shell=bash
# Sourced by the scripts beside it: enters the checkout and picks the tools that tools/setup installs.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH="$PWD/.venv/bin:$PATH"
unset PYTHONDONTWRITEBYTECODE # .venv is installed without bytecode, so each Python would compile NumPy again

have() { command -v "$1" >/dev/null; }

announce() { printf '\n== %s\n' "$*"; }

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# at_least MAJOR COMMAND...: whether the version that COMMAND prints is MAJOR or later.
at_least() {
    local version
    version=$("${@:2}" 2>/dev/null) && ((${version%%.*} >= $1))
}

# Ubuntu 22.04's default gcc is 11.
if [[ -z ${CC-} ]] && ! at_least 12 gcc -dumpversion && have gcc-12; then export CC=gcc-12; fi

# build_into DIRECTORY [MESON OPTION...]
build_into() {
    if [[ ! -f $1/build.ninja ]]; then
        meson setup "$@"
    elif (($# > 1)); then
        meson configure "$@"
    fi
    meson compile -C "$1"
}
