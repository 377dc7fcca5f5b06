"""The manual page and the completion files keep up with `ndtc --help`, and each shell offers the right words."""

import re

import pytest
from driver import ROOT, Write, execute, need_program, succeed

SHARE = ROOT / "transpiler/cli/share"
COMMON = "--help --version --target --arch --check --no-check --strict-fp -g -I -v"

# A line, and what may complete its last word. Shells differ in whether they repeat what stands before a "=" or ",".
OFFERS = {
    "": "check emit build run bench warm bundle cache doctor",
    "--target cuda -I run b": "build bench bundle",
    "cache ": "dir list prune clear",
    "cache dir ": "",
    "doctor ": "",
    "doctor -": "--help --version",
    "check -": COMMON,
    "emit -": f"{COMMON} -o --ir",
    "build -": f"{COMMON} -o --bind --depfile",
    "run -": f"{COMMON} --save --axis --scan",
    "bench -": f"{COMMON} --axis --scan",
    "warm -": f"{COMMON} --dtype --layout -j",
    "bundle -": f"{COMMON} -o --used --dtype --layout -j --depfile",
    "build --target ": "cpu cuda",
    "build --target=cu": "cuda",
    "build --arch x86-64-v": "x86-64-v2 x86-64-v3 x86-64-v4",
    "bundle --arch x86-64-v3,sm_9": "sm_90",
    "build --bind ": "python",
    "warm --dtype ": "bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64",
    "warm --dtype=f32,bf": "bf16",
    "warm --layout ": "contiguous broadcast transposed strided",
    "warm -j ": "",
    "check a.py ": "a.py sub",
    "build -o sub --target=cpu ": "a.py sub",
    "build a.py ": "",
    "build a.py -o ": "sub",
    "check -I ": "sub",
    "bundle --used ": "a.py u.npy record sub",
    "run ": "a.py sub ndt.ops",
    "run a.py ": "",
    "run a.py f -7 ": "u.npy sub",
    "run --save out=u": "u.npy",
    "run --save out=u.npy a": "a.py",
}

# Each prints a line of words for each argument.
DRIVERS = {
    "bash": r"""
        source "$SHARE/ndtc.bash"
        for line; do
            read -ra COMP_WORDS <<<"${line//=/ = }"
            [[ $line == *' ' ]] && COMP_WORDS+=('')
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _ndtc ndtc "${COMP_WORDS[-1]}"
            echo "${COMPREPLY[*]}"
        done""",
    "fish": r"""
        source $SHARE/ndtc.fish
        for line in $argv
            echo (complete -C $line | string replace -r '\t.*' '')
        end""",
    # zsh completes only in its line editor, so one runs on a terminal of its own, and notes what compadd is given.
    "zsh": r"""
        mkdir .functions && cp $SHARE/ndtc.zsh .functions/_ndtc
        print -r >.setup '
            fpath=($PWD/.functions $fpath); autoload -U compinit; compinit -Du
            compadd() {
                local -a kept
                [[ " $* " == *" -"[ODA]" "* ]] || { builtin compadd -O kept "$@"; offered+=($kept) }
                builtin compadd "$@"
            }
            offer() { offered=(); zle complete-word; print -r -- $offered >>.offers; BUFFER=; print FINISHED }
            unsetopt autolist automenu; zle -N offer; bindkey "^I" offer; print READY'
        zmodload zsh/zpty
        zpty editor TERM=xterm zsh -fi
        zpty -w editor source ./.setup
        zpty -r editor shown '*READY*'
        for line; do
            zpty -wn editor "$line"$'\t'
            zpty -r editor shown '*FINISHED*'
        done
        zpty -d editor
        cat .offers""",
}
STARTS = {"bash": ["--norc", "-c"], "fish": ["--no-config", "-c"], "zsh": ["-fc"]}


@pytest.fixture(scope="module")
def named() -> dict[str, set[str]]:
    text = succeed("--help")
    found = {
        "commands": set(re.findall(r"(?m)^  ([a-z]+) ", text)),
        "options": set(re.findall(r"(?<![\w-])--?[a-zA-Z][a-z-]*", text)),
        "variables": set(re.findall(r"[A-Z_]{2,}", text.partition("Environment:")[2].partition("Exit status")[0])),
    }
    assert "doctor" in found["commands"] and {"-o", "--strict-fp"} <= found["options"] and "CC" in found["variables"]
    return found


def test_the_page_has_an_entry_for_all_that_help_names(named: dict[str, set[str]]) -> None:
    heads = "\n".join(re.findall(r"(?m)^\.It .*", (SHARE / "ndtc.1").read_text().replace("\\-", "-")))
    assert named["commands"] <= set(re.findall(r"It Cm (\w+)", heads))
    assert named["options"] <= {f"-{name}" for name in re.findall(r"(?:It|,) Fl (\S+)", heads)}
    assert named["variables"] <= set(re.findall(r"(?:It Ev|,) ([A-Z_]+)", heads))


def test_the_page_is_well_formed() -> None:
    done = execute(need_program("mandoc"), "-T", "lint", "-W", "warning", SHARE / "ndtc.1")
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize("shell", DRIVERS)
def test_completion_files_have_all_that_help_names(named: dict[str, set[str]], shell: str) -> None:
    """This needs no shell. fish spells --name as `-l name`, and -n as `-s n`."""
    text = (SHARE / f"ndtc.{shell}").read_text().replace(" -l ", " --").replace(" -s ", " -")
    wanted = named["commands"] | named["options"]
    assert wanted <= set(re.findall(r"[\w-]+", text))
    assert wanted <= set(" ".join(OFFERS.values()).split())


@pytest.mark.parametrize("shell", DRIVERS)
def test_completion(write: Write, shell: str) -> None:
    for name in ("a.py", "u.npy", "record"):
        home = write(name, "").parent
    write("sub/b.py", "")
    name = [] if shell == "fish" else [shell]  # $0
    done = execute(
        need_program(shell),
        *STARTS[shell],
        DRIVERS[shell],
        *name,
        *(f"ndtc {line}" for line in OFFERS),
        env={"SHARE": SHARE, "HOME": home / ".home"},
    )
    assert (done.returncode, done.stderr) == (0, "")
    for (line, wanted), shown in zip(OFFERS.items(), done.stdout.splitlines(), strict=True):
        offered = {re.sub(r".*[=,]|/$", "", word) for word in shown.split()}
        if shell == "zsh" and not wanted:  # where no argument can follow, it lists the options
            offered = {word for word in offered if not word.startswith("-")}
        assert offered == set(wanted.split()), line
