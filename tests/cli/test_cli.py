"""Commands, options, arguments, printed values and exit statuses."""

import ast
import re
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from driver import KERNELS, NDTC, TARGETS, TESTS, Write, build, execute, need_cuda_compiler, need_nvrtc, refuse, succeed
from expectations import named_values

ECHO = KERNELS / "echo.py"
HEAT = TESTS / "cases/core/heat.py"


@pytest.fixture(scope="module", autouse=True)
def built() -> None:
    build(ECHO, "cpu")


def test_help_names_every_command_and_option() -> None:
    text = succeed("--help")
    words = "check emit build run bench cache doctor --target --arch"
    words += " --check --no-check --strict-fp --save --depfile --version"
    assert [word for word in words.split() if word not in text] == []
    assert "run" in succeed("run", "--help")


def test_version() -> None:
    assert re.match(r"ndtc \d+\.\d+", succeed("--version"))


@pytest.mark.parametrize(
    "words",
    [
        "",
        "frobnicate",
        "check",
        "emit",
        "run a.py",
        "build a.py b.py",
        "build a.py --frobnicate",
        "build a.py --target",
        "build a.py --target tpu",
        "build a.py -o",
        "cache",
        "cache frobnicate",
    ],
)
def test_wrong_usage(words: str) -> None:
    assert "ndtc" in refuse(*words.split(), status=2)


def test_check_is_silent_and_needs_no_compiler() -> None:
    done = execute(NDTC, "check", ECHO, HEAT, env={"CC": "/nonexistent/cc"})
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_check_goes_on_after_a_bad_file(write: Write) -> None:
    report = refuse("check", write("one.py", "a = b\n"), ECHO, write("two.py", "c = d\n"))
    assert "one.py:1:5" in report and "two.py:1:5" in report


@pytest.mark.parametrize(("name", "cause"), [("absent.py", "No such file"), ("folder.py", "directory")])
def test_unreadable_source(write: Write, name: str, cause: str) -> None:
    write("folder.py/inner", "")
    assert re.search(f"{name}.*{cause}", refuse("check", name))


def test_options_go_anywhere() -> None:
    assert succeed("--target", "cpu", "run", ECHO, "byte", 7) == "7\n"
    assert succeed("run", ECHO, "--target=cpu", "byte", 7) == "7\n"
    assert succeed("run", ECHO, "byte", 7, "--target", "cpu") == "7\n"


def test_a_copy_of_the_program_works_alone(tmp_path: Path) -> None:
    done = execute(shutil.copy(NDTC, tmp_path), "run", ECHO, "byte", 7)
    assert (done.stdout, done.stderr) == ("7\n", "")


@pytest.mark.parametrize(
    ("args", "printed"),
    [
        ("-128 18446744073709551615 0.1 0.1 True", "(-128, 18446744073709551615, 0.1, 0.1, True)"),
        ("0x7f 1_000 -inf nan False", "(127, 1000, -inf, nan, False)"),
        ("-1 2**63 16777217 -0.0 True", "(-1, 9223372036854775808, 16777216.0, -0.0, True)"),
        ("0 0 1e-45 1e16 False", "(0, 0, 1e-45, 1e+16, False)"),
    ],
)
def test_scalars(args: str, printed: str) -> None:
    assert succeed("run", ECHO, "scalars", *args.split()) == printed + "\n"


def test_only_the_result_and_written_arrays_are_printed() -> None:
    assert succeed("run", ECHO, "copy", "[1, 2.5]", "zeros(2)") == "2\nout = [1.0, 2.5]\n"
    assert succeed("run", ECHO, "positive", 1) == ""


def test_floats_print_as_python_prints_them() -> None:
    values = [value for value in struct.unpack("990d", np.random.default_rng(0).bytes(990 * 8)) if value == value]
    values += [5e-324, 1e23, 1e15, 1e16, 1e-4, 1e-5, 2.0**-44, 1.7976931348623157e308]
    assert succeed("run", ECHO, "copy", values, f"zeros({len(values)})") == f"{len(values)}\nout = {values}\n"


def test_only_large_arrays_are_abridged() -> None:
    assert succeed("run", ECHO, "single", "zeros(10,100)") == f"x = {[[0.0] * 100] * 10}\n"
    assert "..." in succeed("run", ECHO, "single", "zeros(7,143)")


def test_rand_fills_the_unit_interval() -> None:
    values = np.array(ast.literal_eval(named_values([succeed("run", ECHO, "single", "rand(10,100)")])["x"]))
    assert values.shape == (10, 100)
    assert 0 <= values.min() < 0.1 and 0.9 < values.max() < 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("absent", "absent"),
        ("scalrs", "scalars"),
        ("byte", "argument"),
        ("byte 1 2", "argument"),
        ("byte 256", "u8"),
        ("byte -1", "u8"),
        ("byte 1.5", "u8|integer"),
        ("byte [1]", "'n'"),
        ("byte seven", "seven"),
        ("byte (1", "never closed"),
        ("single 1", "'x'"),
        ("single [1,2]", "rank|dimension|axes"),
        ("single [[1,2],[3]]", "jagged|ragged|length"),
        ("single f64([[1]])", "f32.*f64|f64.*f32"),
        ("single zeros(-1,2)", "negative|length"),
        ("single zeros(2**40,2**40)", "large|memory"),
        ("single absent.npy", "absent.npy.*No such file"),
        ("keep i8([[[1]]])", "i8"),
        ("positive 0", r"echo\.py:\d+: AssertionError: not positive"),
    ],
)
def test_wrong_call(call: str, cause: str) -> None:
    assert re.search(cause, refuse("run", ECHO, *call.split()))


def test_output_that_cannot_be_written_is_an_error() -> None:
    with open("/dev/full", "w") as full:
        assert "No space left" in refuse("emit", ECHO, stdout=full)


def test_bench_reports_time_and_bandwidth(target: str) -> None:
    build(HEAT, target)
    report = succeed("bench", "--target", target, HEAT, "saxpy", 2, "rand(4096)", "rand(4096)")
    assert re.search(r"\d ?[nuµm]?s\b", report) and "B/s" in report


def test_bench_reports_a_failing_kernel() -> None:
    assert "not positive" in refuse("bench", ECHO, "positive", 0)


def test_doctor_names_the_compiler_and_the_cache(cache: Path) -> None:
    report = succeed("doctor", env={"CC": "gcc"})
    assert "gcc" in report and str(cache) in report


def test_doctor_names_a_missing_compiler() -> None:
    done = execute(NDTC, "doctor", env={"CC": "/nonexistent/cc"})
    assert "/nonexistent/cc" in done.stdout + done.stderr


@pytest.mark.parametrize("device", TARGETS)
def test_missing_compiler(cache: Path, device: str) -> None:
    if device == "cuda":
        need_nvrtc()
    message = refuse("build", ECHO, "--target", device, env={"CC": "/nonexistent/compiler"})
    assert "the C compiler '/nonexistent/compiler' was not found" in message and "install gcc" in message


def test_no_gpu() -> None:
    need_cuda_compiler()
    build(HEAT, "cuda")
    message = refuse("run", "--target", "cuda", HEAT, "saxpy", 1, [1], [1], env={"CUDA_VISIBLE_DEVICES": ""})
    assert "no CUDA GPU" in message


def test_check_where_every_test_is_needless(write: Write) -> None:
    path = write("safe.py", "from ndt import kernel\n@kernel\ndef f(a: int, b: int):\n    return a << (b & 7)\n")
    assert succeed("run", path, "f", "3", "10").strip() == str(3 << (10 & 7))


OPEN = """
from ndt import Array1, f32, f64, kernel, prange

@kernel
def scale(x, by, offset=0, mode=None):
    for i in prange(len(x)):
        x[i] = x[i] * by + offset if mode is None else -x[i]

@kernel
def convert(dtype, x, pair=(1, 2)):
    return dtype(x) + pair[1]

@kernel
def corner(a):
    return a[0, 0], a.shape[1]

@kernel
def tail(x):
    return x[1:]

@kernel
def ends(x):
    return x[::-1], x[0]

@kernel
def half(x: float) -> float:
    return x / 2
"""


@pytest.mark.parametrize(
    ("call", "printed"),
    [
        ("scale [1.0,2.0] 0.5", "x = [0.5, 1.0]"),
        ("scale [1,2] 3 1", "x = [4, 7]"),
        ("scale f32([0.1]) 1 0 None", "x = [0.1]"),
        ("scale [1,2] 3 1 'negate'", "x = [-1, -2]"),
        ("scale zeros(5) 2 0.25", "x = [0.25, 0.25, 0.25, 0.25, 0.25]"),
        ("convert i64 2.75", "4"),
        ("convert f32 1 (0,0.5)", "1.5"),
        ("corner [[True,False]]", "(True, 2)"),
        ("corner u8([[7,8,9],[1,2,3]])", "(7, 3)"),
        ("tail [1,2,3]", "[2, 3]"),
        ("ends f32([[1,2],[3,4]])", "([[3.0, 4.0], [1.0, 2.0]], [1.0, 2.0])"),
        ("scale [1,2j] 1j", "x = [1j, (-2+0j)]"),
        ("scale complex64(zeros(1)) 2 1+0.5j", "x = [(1+0.5j)]"),
        ("half 3", "1.5"),
    ],
)
def test_an_open_kernel_is_compiled_for_its_arguments(tmp_path: Path, target: str, call: str, printed: str) -> None:
    (path := tmp_path / "open.py").write_text(OPEN)
    for _ in range(2):  # The second run finds it in the cache.
        assert succeed("run", path, "--target", target, *call.split()).strip() == printed


def test_an_open_kernel_with_the_other_commands(tmp_path: Path) -> None:
    (path := tmp_path / "open.py").write_text(OPEN)
    np.save(tmp_path / "a.npy", np.full((2, 7), 3, np.int16))
    assert succeed("run", path, "corner", tmp_path / "a.npy").strip() == "(3, 7)"
    assert succeed("check", path) == ""
    assert "threads" in succeed("explain", path, "scale", "rand(100)", "2")
    code = succeed("emit", path, "corner", tmp_path / "a.npy")
    assert "array2_i16" in code
    assert "open_half" not in code
    assert "median" in succeed("bench", path, "scale", "rand(100)", "1")

    for command in ("build", "emit"):
        errors = refuse(command, path)
        assert re.findall(r"the parameter '(\w+)' needs", errors) == "x by offset mode dtype x pair a x x".split()
        assert "`x: Array2[f64]`" in errors
    assert "scale: 'by' is missing" in refuse("run", path, "scale", "[1]")
    assert "corner takes 1 argument, not 2" in refuse("run", path, "corner", "[[1]]", "2")
    assert "corner: 'a' takes an array, a number" in refuse("run", path, "corner", "{}")
    assert "at most 6 axes" in refuse("run", path, "corner", "zeros(1,1,1,1,1,1,1)")
    assert "did you mean 'corner'" in refuse("run", path, "cornr", "[[1]]")


def test_array_results_are_saved(tmp_path: Path, target: str) -> None:
    (path := tmp_path / "open.py").write_text(OPEN)
    a, b = tmp_path / "a.npy", tmp_path / "b.npy"
    succeed("run", path, "--target", target, "tail", "i16([[1,2],[3,4],[5,6]])", "--save", f"result={a}")
    assert (np.load(a).tolist(), np.load(a).dtype) == ([[3, 4], [5, 6]], np.int16)
    succeed("run", path, "--target", target, "ends", "[1.5,2,3]", "--save", f"result_0={a}", "--save", f"result_1={b}")
    assert (np.load(a).tolist(), np.load(b).tolist()) == ([3, 2, 1.5], 1.5)
    assert "save each as result_0" in refuse("run", path, "ends", "[1]", "--save", f"result={a}")
    assert "no parameter or result 'result_2'" in refuse("run", path, "ends", "[1]", "--save", f"result_2={a}")


def test_a_kernel_may_go_without_checks(tmp_path: Path) -> None:
    text = "from ndt import Array1, f64, kernel\ndef at(x, i):\n    return x[i]\n"
    text += "@kernel({})\ndef fast(x: Array1[f64], i: int):\n    return at(x, i)\n"
    text += "@kernel\ndef safe(x: Array1[f64], i: int):\n    return at(x, i)\n"
    path = tmp_path / "options.py"
    path.write_text(text.format("check=False, parallel=True, fastmath=True, error_model='numpy'"))
    assert "IndexError" not in succeed("emit", path, "fast")
    assert succeed("run", path, "fast", "[1,2]", "1").strip() == "2.0"
    assert "IndexError" in refuse("run", path, "safe", "[1,2]", "2")
    path.write_text(text.format("cache=True"))
    assert "IndexError" in refuse("run", path, "fast", "[1,2]", "2")
    for options, message in (
        ("forceobj=True", "kernel has no option 'forceobj'"),
        ("strict_fp=True", "'strict_fp' is an option of the whole file"),
        ("'f8(f8[:], i8)'", "kernel takes no signature"),
    ):
        path.write_text(text.format(options))
        assert message in refuse("check", path)
