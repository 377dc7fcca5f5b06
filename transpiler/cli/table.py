"""The commands, options and environment variables of ndtc.

generate.py makes the parser's tables, `--help`, the manual page and the shells' completions from this file. To add an
option, add a row to OPTIONS, a case to `apply_option` in options.c, and a line to docs/command-line.md.
"""

import re
from pathlib import Path
from typing import NamedTuple


class Value(NamedTuple):
    """What an option's value or a command's operand may be."""

    noun: str  # what an error message or a prompt calls it
    words: tuple[str, ...] = ()  # the words that a shell offers
    files: str = ""  # the files that a shell offers: a suffix such as ".py", "*" for all, or "/" for directories alone
    is_list: bool = False  # it is several words, separated by commas
    is_named: bool = False  # it has the form NAME=FILE
    advice: str = ""  # if this is set, the parser refuses any word but `words`, and gives this advice


class Command(NamedTuple):
    name: str  # it runs the C function command_NAME
    synopsis: str
    brief: str  # a shell shows this beside the name
    help: str
    manual: str = ""  # the manual page adds this to `help`
    operands: tuple[Value, ...] = ()  # the operands that must be given
    rest: Value | None = None  # any number of these may follow
    usage: str = ""  # a usage error adds this to `synopsis`
    compiles: bool = True  # if it does not, a shell offers none of the compiler's options


class Option(NamedTuple):
    name: str
    brief: str  # a shell shows this beside the name
    help: str
    manual: str = ""  # the manual page adds this to `help`
    placeholder: str = ""  # stands for the value in `--help` and the manual page
    value: Value | None = None
    commands: tuple[str, ...] = ()  # the only commands that accept it; if there are none, all do
    excludes: str = ""  # an option that cannot be given with it
    alias: str = ""
    repeats: bool = False
    exits: bool = False  # it prints something, and no command runs
    list_for: str = ""  # the one command that takes a list of values, where the others take a single value


def listed(words: tuple[str, ...] | list[str]) -> str:
    """The words as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


DTYPES = tuple(re.findall(r'X\(\w+, +"(\w+)"', (Path(__file__).parent / "../../runtime/abi/dtype.h").read_text()))
LAYOUTS = ("contiguous", "broadcast", "transposed", "strided")
CPUS = ("native", "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "armv8-a", "armv9-a")
GPUS = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")

DIRECTORY = Value("directory", files="/")
KERNEL_FILE = Value("kernel file", files=".py")
OP_OR_FILE = Value("op or kernel file", files=".py")
CALLEE = (Value("kernel file", words=("ndt.ops",), files=".py"), Value("function"))
ARGUMENT = Value("argument", files=".npy")

COMMANDS = [
    Command(
        "check",
        "FILE...",
        brief="Parse and type-check",
        help="Parse and type-check every instance",
        manual="It prints nothing when all is well.",
        operands=(KERNEL_FILE,),
        rest=KERNEL_FILE,
    ),
    Command(
        "emit",
        "FILE [FUNC ARG...]",
        brief="Print the C or CUDA",
        help="Print the C or CUDA, or write it and its header to -o DIR",
        manual="The files are NAME.c or NAME.cu, and NAME.h. With FUNC, it gives only what that call needs.",
        operands=(KERNEL_FILE,),
        rest=ARGUMENT,
        usage="[-o DIR]",
    ),
    Command(
        "explain",
        "FILE [FUNC ARG...]",
        brief="Say what each loop became",
        help="Say what each loop became, what held it back, and what to change",
        manual="With FUNC, it covers only what that call needs.",
        operands=(KERNEL_FILE,),
        rest=ARGUMENT,
    ),
    Command(
        "build",
        "FILE [-o DIR]",
        brief="Build a shared library",
        help="Build into the cache and print the path; also put libNAME.so and NAME.h in DIR",
        operands=(KERNEL_FILE,),
        usage="[--bind python] [--depfile FILE]",
    ),
    Command(
        "run",
        "FILE FUNC [ARG...]",
        brief="Call a function",
        help="Call a function, and print its result and the arrays that it writes",
        operands=CALLEE,
        rest=ARGUMENT,
    ),
    Command(
        "bench",
        "FILE FUNC [ARG...]",
        brief="Time a function",
        help="Time a function",
        manual="It prints the median, the spread, and bytes a second.",
        operands=CALLEE,
        rest=ARGUMENT,
    ),
    Command(
        "warm",
        "[OP|FILE]...",
        brief="Precompile into the cache",
        help="Precompile ops of the standard library (all by default) and kernel files",
        manual="They go into the cache.",
        rest=OP_OR_FILE,
        usage="[--dtype LIST] [--layout LIST] [-j N]",
    ),
    Command(
        "bundle",
        "-o DIR [OP|FILE]...",
        brief="Precompile into a folder",
        help="Precompile them into a folder that libndt runs with no compiler",
        manual="The folder also gets what the records of --used name, and it can be moved. "
        "A C host calls ndt_bundle_use and ndt_bundle_load.",
        rest=OP_OR_FILE,
        usage="[--used FILE] [--arch LIST]",
    ),
    Command(
        "cache",
        "dir|list|prune|clear",
        brief="Show or empty the cache",
        help="Show or empty the cache",
        manual="The actions show its folder, list its entries, remove damaged entries and those unused for 30 days, "
        "and remove all.",
        operands=(Value("action", words=("dir", "list", "prune", "clear")),),
        compiles=False,
    ),
    Command(
        "doctor",
        "",
        brief="Show the compilers, CPU and GPU",
        help="Show the compilers, CPU features and GPU found",
        manual="It also says how to mend what is missing.",
        compiles=False,
    ),
]

OPERANDS_HELP = (
    "An ARG is a Python literal (-7, 2.5, nan, [[1,2],[3,4]]), a typed one (f32([1,2])), zeros(3,4), rand(1024) "
    "or a .npy file. For run and bench, the FILE ndt.ops is the standard library."
)

OPTIONS = [
    Option(
        "--target",
        brief="Device to build for",
        help="Default: cpu, unless the file asks for nvcc",
        placeholder="cpu|cuda",
        value=Value("target", words=("cpu", "cuda"), advice="--target is cpu or cuda"),
    ),
    Option(
        "--arch",
        brief="CPU or GPU to build for",
        help="Such as x86-64-v3 or sm_90; for bundle, a list. Default: this machine's",
        manual="For bundle it may be repeated, and may mix CPUs and GPUs; the runtime takes the best that fits.",
        placeholder="ARCH",
        value=Value("architecture", words=CPUS + GPUS),
        list_for="bundle",
    ),
    Option(
        "--no-check",
        brief="Drop the run-time checks",
        help="Do not test indices, integer arithmetic or overlapping arguments as a kernel runs",
    ),
    Option(
        "--check",
        brief="Keep the run-time checks, which is the default",
        help="Test them, which is the default",
        excludes="--no-check",
    ),
    Option("--strict-fp", brief="Do not fuse multiplies and adds", help="Do not fuse multiplies and adds"),
    Option("-g", brief="Show Python lines in debuggers", help="Let debuggers and profilers show the Python lines"),
    Option(
        "-I",
        brief="Look here too for imports",
        help="Look here too for imports and headers",
        placeholder="DIR",
        value=DIRECTORY,
        repeats=True,
    ),
    Option(
        "-o",
        brief="Where to write",
        help="where to write",
        placeholder="DIR",
        value=DIRECTORY,
        commands=("emit", "build", "bundle"),
    ),
    Option(
        "--save",
        brief="Store a parameter or the result",
        help="store a parameter, or the result",
        manual="The result has the name 'result', and several have 'result_0', 'result_1' and so on.",
        placeholder="NAME=FILE.npy",
        value=Value("NAME=FILE.npy", files=".npy", is_named=True),
        commands=("run",),
        repeats=True,
    ),
    Option(
        "--axis",
        brief="Axes of a reduction",
        help="the axes of a reduction, such as 0,-1",
        placeholder="LIST",
        value=Value("axes"),
        commands=("run", "bench"),
        repeats=True,
    ),
    Option(
        "--scan",
        brief="Scan, in place of reducing",
        help="give a reduction's result up to each element",
        commands=("run", "bench"),
    ),
    Option(
        "--bind",
        brief="Build an extension",
        help="put an importable extension and its .pyi in DIR, in place of the C library",
        manual="The files are NAME.abi3.so and NAME.pyi.",
        placeholder="python",
        value=Value("language", words=("python",), advice="--bind is python"),
        commands=("build",),
    ),
    Option(
        "--depfile",
        brief="List the files read",
        help="list the files read, for Make, Meson and CMake",
        placeholder="FILE",
        value=Value("file", files="*"),
        commands=("build", "bundle"),
    ),
    Option(
        "--used",
        brief="Add what a record names",
        help="add what the runs with NDT_RECORD=FILE have used",
        placeholder="FILE",
        value=Value("record", files="*"),
        commands=("bundle",),
        repeats=True,
    ),
    Option(
        "--dtype",
        brief="Only these dtypes",
        help="only these, such as f32,bf16",
        manual=f"The dtypes are {listed(DTYPES)}.",
        placeholder="LIST",
        value=Value("dtype", words=DTYPES, is_list=True, advice="--dtype takes a list such as f32,bf16,i64"),
        commands=("warm", "bundle"),
        repeats=True,
    ),
    Option(
        "--layout",
        brief="Only these layouts",
        help=f"only these of {listed(LAYOUTS)}",
        placeholder="LIST",
        value=Value("layout", words=LAYOUTS, is_list=True, advice=f"there are {listed(LAYOUTS)}"),
        commands=("warm", "bundle"),
        repeats=True,
    ),
    Option(
        "-j",
        brief="Compilers to run at once",
        help="how many compilers to run at once. Default: one a core",
        placeholder="N",
        value=Value("number"),
        commands=("warm", "bundle"),
    ),
    Option(
        "--ir",
        brief="Print the typed form",
        help="print the compiler's typed form, whose layout may change",
        commands=("emit",),
        excludes="-o",
    ),
    Option(
        "--stage",
        brief="Print the typed form after this stage",
        help="as --ir, after the stage checked, transformed (as --ir does) or lowered",
        placeholder="NAME",
        value=Value("stage", words=("checked", "transformed", "lowered"), advice="use checked, transformed or lowered"),
        commands=("emit",),
        excludes="-o",
    ),
    Option("-v", brief="Show compiler commands and cache hits", help="Show compiler commands and cache hits"),
    Option("--help", brief="Show the usage", help="Show the usage", alias="-h", exits=True),
    Option("--version", brief="Show the version", help="Show the version", exits=True),
]

VARIABLES = {
    "CC": "The C compiler, with any arguments.",
    "CUDA_HOME": "The CUDA toolkit, which holds NVRTC and nvcc.",
    "NDT_NVRTC": "The path of NVRTC's library, which builds device code; or none, so that nvcc builds every file.",
    "NDT_NVRTC_FLAGS": "More options for NVRTC.",
    "NVCC": "The nvcc that builds a file with includes or with calls of CUDA's runtime library.",
    "NDT_CACHE_DIR": "The cache. The default is $XDG_CACHE_HOME/ndt, or else ~/.cache/ndt.",
    "NDT_CACHE_SIZE": "The most that the cache may hold, such as 500M or 4G. The default is 1G.",
    "NDT_GPU_ARCH": "The default of --arch for CUDA.",
    "NDT_RECORD": "A file to which any run, from ndtc, C or Python, appends the ops' kernels that it uses.",
    "NDT_TUNE": "When the CPU's built-in ops get tuned loops: auto, once their work repays it; always; or never.",
    "NDT_PREBUILT": "The folder of the prebuilt loops, if it is not where it was installed.",
    "OMP_NUM_THREADS": "How many threads a kernel uses.",
    "NO_COLOR": "Turns colour off in diagnostics.",
}

EXIT_STATUS = "0; 1 for a fault in the input or the run; 2 for bad usage."
