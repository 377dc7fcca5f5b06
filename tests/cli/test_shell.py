"""The parser, `--help`, the manual page and the completions follow one table, and each shell offers the right words."""

import json
import re
import runpy
import sys
from pathlib import Path

import pytest
from driver import NDTC, ROOT, Write, execute, need_program, output, refuse, succeed

CLI = ROOT / "transpiler/cli"
TABLE = runpy.run_path(str(CLI / "table.py"))
COMMANDS = {command.name for command in TABLE["COMMANDS"]}
OPTIONS = {option.name for option in TABLE["OPTIONS"]}
VARIABLES = set(TABLE["VARIABLES"])
COMMON = "--help --version --target --arch --check --no-check --strict-fp -g -I -v"

# A line, and what may complete its last word. Shells differ in whether they repeat what stands before a "=" or ",".
OFFERS = {
    "": "check emit explain build run bench warm bundle cache doctor",
    "--target cuda -I run b": "build bench bundle",
    "-": COMMON,
    "cache ": "dir list prune clear",
    "cache dir ": "",
    "doctor ": "",
    "doctor -": "--help --version",
    "check -": COMMON,
    "explain -": COMMON,
    "emit -": f"{COMMON} -o --ir --stage",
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
    "warm --dtype ": "bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 complex64 complex128",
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
def share(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder with ndtc.1, ndtc.bash, ndtc.zsh and ndtc.fish, generated as a build does it."""
    folder = tmp_path_factory.mktemp("share")
    for template in CLI.glob("share/*.in"):
        output(sys.executable, "-B", CLI / "generate.py", template, folder / template.stem)
    return folder


def words_of(text: str) -> set[str]:
    return set(re.findall(r"[\w-]+", text))


def test_help_names_all_of_the_table() -> None:
    assert COMMANDS | OPTIONS | VARIABLES <= words_of(succeed("--help"))
    assert succeed("-h") == succeed("--help")


def test_the_docs_name_all_of_the_table() -> None:
    text = (ROOT / "docs/command-line.md").read_text()
    heads = words_of(" ".join(re.findall(r"(?m)^\| (`.*?) \| ", text)))
    assert COMMANDS | OPTIONS <= heads
    assert VARIABLES <= words_of(text)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("bulid a.py", "unknown command 'bulid'; did you mean 'build'?"),
        ("emit", "usage: ndtc emit FILE [FUNC ARG...] [-o DIR]"),
        ("cache empty", "usage: ndtc cache dir|list|prune|clear"),
        ("check a.py --targets cpu", "unknown option '--targets'"),
        ("check a.py --scan=1", "unknown option '--scan=1'"),
        ("check a.py -I", "-I needs a value"),
        ("check a.py --target=cpu,cuda", "unknown target 'cpu,cuda': --target is cpu or cuda"),
        ("warm --dtype f32,f33", "unknown dtype 'f33': --dtype takes a list such as f32,bf16,i64"),
        ("check a.py -oout", "-o is for emit, build and bundle"),
        ("check a.py --scan", "--axis and --scan are for run and bench"),
        ("emit a.py --ir -o out", "--ir and --stage are for emit, without -o"),
        ("check a.py --no-check --check", "--check and --no-check exclude each other"),
    ],
)
def test_usage_errors(words: str, message: str) -> None:
    assert refuse(*words.split(), status=2).splitlines()[0] == f"ndtc: error: {message}"


def test_the_page_has_an_entry_for_all_of_the_table(share: Path) -> None:
    page = (share / "ndtc.1").read_text().replace("\\-", "-")
    assert COMMANDS == set(re.findall(r"(?m)^\.It Cm (\w+)", page))
    assert OPTIONS == set(re.findall(r"(?m)^\.It (\S+)", page.replace("Fl ", "-"))) - {"Cm", "Ev"}
    assert VARIABLES == set(re.findall(r"(?m)^\.It Ev (\w+)", page))


def test_the_page_is_well_formed(share: Path) -> None:
    done = execute(need_program("mandoc"), "-T", "lint", "-W", "warning", share / "ndtc.1")
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_files_are_installed_where_they_are_looked_for() -> None:
    listing = NDTC.parent / "meson-info/intro-installed.json"
    if not listing.is_file():
        pytest.skip("ndtc is not in a build folder")
    installed = {path.rpartition("/share/")[2] for path in json.loads(listing.read_text()).values()}
    assert {
        "man/man1/ndtc.1",
        "bash-completion/completions/ndtc",
        "zsh/site-functions/_ndtc",
        "fish/vendor_completions.d/ndtc.fish",
    } <= installed


@pytest.mark.parametrize("shell", DRIVERS)
def test_completion_files_have_all_of_the_table(share: Path, shell: str) -> None:
    """This needs no shell. fish spells --name as `-l name`, and -n as `-s n`."""
    text = (share / f"ndtc.{shell}").read_text().replace(" -l ", " --").replace(" -s ", " -")
    assert COMMANDS | OPTIONS <= words_of(text)
    assert COMMANDS | OPTIONS <= words_of(" ".join(OFFERS.values()))


@pytest.mark.parametrize("shell", DRIVERS)
def test_completion(write: Write, share: Path, shell: str) -> None:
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
        env={"SHARE": share, "HOME": home / ".home"},
    )
    assert (done.returncode, done.stderr) == (0, "")
    for (line, wanted), shown in zip(OFFERS.items(), done.stdout.splitlines(), strict=True):
        offered = {re.sub(r".*[=,]|/$", "", word) for word in shown.split()}
        if shell == "zsh" and not wanted:  # where no argument can follow, it lists the options
            offered = {word for word in offered if not word.startswith("-")}
        assert offered == set(wanted.split()), line
