"""`ndtc bundle`, records, and a program that has only libndt."""

import os
import platform
import shutil
from pathlib import Path

import numpy as np
import pytest
from driver import NDTC, Result, Write, execute, need_cuda_compiler, refuse, succeed
from probe import built_program

pytestmark = pytest.mark.unoptimised

KERNELS = """from ndt import VECTOR_BYTES, elementwise, f32, f64, kernel
from steps import STEP

@kernel
def vector_bytes() -> int:
    return VECTOR_BYTES

@elementwise
def shift[T: (f32, f64)](x: T) -> T:
    return x + STEP
"""
BARE = {"PATH": "", "CC": "absent", "NVCC": "absent", "NDT_CACHE_DIR": "/dev/null"}
MANIFEST = "ndt-bundle.txt"
MODULE, FILE = 3, 6  # statuses
LEVELS = "x86-64,x86-64-v3" if platform.machine() == "x86_64" else "armv8-a"


def host(*words: object, **env: object) -> Result:
    """Arrays among the words become inputs."""
    given = []
    for index, word in enumerate(words):
        if isinstance(word, np.ndarray):
            np.save(f"in{index}.npy", word)
        given += ["array", f"in{index}.npy"] if isinstance(word, np.ndarray) else [word]
    done = execute(built_program("bundle_host"), *given, env=env if "compiler" in given else BARE | env)
    assert "Sanitizer" not in done.stderr, done.stderr
    return done


def result(*words: object, **env: object) -> np.ndarray:
    done = host(*words, **env)
    assert done.returncode == 0, done.stderr
    return np.load("out.npy")


def failure(status: int, *words: object, **env: object) -> str:
    done = host(*words, **env, ASAN_OPTIONS="detect_leaks=0")
    assert done.stderr.startswith(f"{status}: "), done.stderr
    return done.stderr


def edit(folder: Path, old: str, new: str) -> None:
    text = (folder / MANIFEST).read_text()
    assert old in text
    (folder / MANIFEST).write_text(text.replace(old, new))


@pytest.fixture(scope="module")
def made(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("bundled")
    (folder / "kernels.py").write_text(KERNELS)
    (folder / "steps.py").write_text("STEP = 3")
    words = "negative", "kernels.py", "--dtype", "f32", "--layout", "contiguous", "--arch", LEVELS
    succeed("bundle", "-o", "bundle", *words, "--depfile", "bundle.d", cwd=folder)
    return folder


@pytest.fixture
def bundle(made: Path, write: Write) -> Path:
    """Far from where it was made."""
    return shutil.copytree(made / "bundle", Path("mové d", "'b'"))


def test_it_runs_with_no_compiler(bundle: Path) -> None:
    x = np.float32([1, -2])
    assert result("use", bundle, x, "op", "negative").tolist() == [-1, 2]
    assert result("use", bundle, "load", bundle, "kernels", x, "op", "shift").tolist() == [4, 1]


def test_the_depfile(made: Path) -> None:
    rule, *spares = (made / "bundle.d").read_text().splitlines()
    assert [word for word in rule.split() if word[0] != "/"] == [f"bundle/{MANIFEST}:", "kernels.py", "steps.py"]
    assert "steps.py:" in spares


@pytest.mark.skipif(" avx2 " not in Path("/proc/cpuinfo").read_text(), reason="the CPU lacks AVX2")
def test_the_best_level_that_fits(bundle: Path) -> None:
    ask = "load", bundle, "kernels", "call", "vector_bytes"
    assert host(*ask).stdout == "32\n"
    edit(bundle, "cpu x86-64-v3 ", "cpu x86-64-v3 unheard_of ")
    assert host(*ask).stdout == "16\n"
    edit(bundle, "cpu x86-64\n", "cpu x86-64 unheard_of\n")
    assert "no code for this CPU (it has: x86-64, x86-64-v3); bundle again" in failure(MODULE, *ask)


def test_the_best_gpu_that_fits(write: Write) -> None:
    """The mock driver has an sm_89. Only the target that should be chosen has the module."""
    need_cuda_compiler()
    write("empty.py", "from ndt import kernel\n@kernel\ndef one() -> int:\n    return 1\n")
    Path("libcuda.so.1").symlink_to(built_program("libmock_gpus.so"))
    succeed("bundle", "-o", "b", "empty.py", "--arch", "sm_80")
    ask, mocked = ("cuda", "load", "b", "empty"), {"LD_LIBRARY_PATH": "."}
    own = "target cuda sm_80 80 9999\n"
    edit(Path("b"), own, f"target cuda sm_75 75 9999\n{own}target cuda sm_86a 86 86\ntarget cuda sm_90 90 90\n")
    assert host(*ask, **mocked).returncode == 0
    edit(Path("b"), f"target cuda sm_75 75 9999\n{own}", "")
    assert "(it has: sm_86a, sm_90); bundle again, and add --arch sm_89" in failure(MODULE, *ask, **mocked)


def test_a_missing_kernel_says_how_to_add_it(bundle: Path) -> None:
    x, line = np.int16([1, -2]), "cpu ndt_ops negative rows i16 i16,i16"
    assert f"lacks the kernel '{line}'. To add it, run again with NDT_RECORD" in failure(
        MODULE, "use", bundle, x, "op", "negative", NDT_RECORD="used"
    )
    assert "'cpu ndt_ops uniform_f32'" in failure(MODULE, "use", bundle, "uniform", 4, NDT_RECORD="used")
    assert Path("used").read_text() == f"ndt record 1\n{line}\ncpu ndt_ops uniform_f32\n"
    succeed("bundle", "-o", "more", "--used", "used")
    assert result("use", "more", x, "op", "negative").tolist() == [-1, 2]
    assert 0 <= result("use", "more", "uniform", 4).min() < 1
    assert "no module 'other' (it has: kernels); to add it, give its file to ndtc bundle" in failure(
        MODULE, "load", bundle, "other"
    )


def test_a_record_serves_other_sizes(target: str, write: Write) -> None:
    write("kernels.py", KERNELS)
    write("steps.py", "STEP = 3")
    device, rng = ["cuda"] * (target == "cuda"), np.random.default_rng(0)
    a, b = rng.integers(9, size=(2, 600, 600)).astype(np.float32)
    compiler = "compiler", NDTC.parent / "transpiler/libndtc.so.0"
    result(*device, *compiler, a[:20, :64], b[:64, :16], "matmul", "copy", a[:2], "op", "max", NDT_RECORD="used")
    for _ in range(2):
        succeed("run", "--target", target, "kernels.py", "shift", "f32([1])", env={"NDT_RECORD": "used"})
    lines = Path("used").read_text().splitlines()
    assert len(lines) == len(set(lines))
    assert {line.split()[2] for line in lines if line.startswith(target)} == {"copy", "max", "shift"}
    assert f"used:{len(lines)}: the run used an op of the module 'kernels'" in refuse(
        "bundle", "-o", "b", "--used", "used"
    )
    succeed("bundle", "-o", "b", "kernels.py", "--used", "used", "--target", target)
    load = *device, "load", "b", "kernels"
    for rows in (1, 600):
        np.testing.assert_array_equal(result(*load, a[:rows], b, "matmul", "copy"), a[:rows] @ b)
        assert result(*load, a[:rows], "op", "max") == a[:rows].max()
    np.testing.assert_array_equal(result(*load, a, "op", "shift"), a + 3)
    assert "kernels shift" in failure(MODULE, *load, np.float64([1]), "op", "shift")


def test_bundles_and_the_compiler_together(bundle: Path) -> None:
    succeed("bundle", "-o", "other", "negative", "--dtype", "i16", "--layout", "contiguous")
    both = "use", bundle, "use", "other"
    for dtype in (np.float32, np.int16):
        assert result(*both, dtype([1]), "op", "negative").tolist() == [-1]
    compiler = "compiler", NDTC.parent / "transpiler/libndtc.so.0"
    assert result(*both, *compiler, np.int8([1]), "op", "negative").tolist() == [-1]


def checksum(data: bytes) -> int:
    total = len(data)
    for at in range(0, len(data), 8):
        total = (total ^ int.from_bytes(data[at : at + 8], "little")) * 0x9E3779B97F4A7C15 % 2**64
        total ^= total >> 32
    return total


def test_format_1(made: Path, write: Write) -> None:
    """Written here as the format is described, so that the writer and the reader cannot drift together."""
    names = {}
    for module, path in (
        ("ndt_ops", next(made.glob("bundle/ndt_ops.any.*"))),
        ("old", built_program("libsample.so")),
    ):
        names[module] = f"{module}.{checksum(path.read_bytes()):016x}.so"
        write(f"b/{names[module]}", path.read_bytes())
    lines = "ndt bundle 1", "target cpu plain", "module any ndt_ops in {ndt_ops}", "module plain old in {old}", "end\n"
    write(f"b/{MANIFEST}", "\n".join(lines).format(**names))
    assert "saxpy takes 3 arguments" in failure(1, "load", "b", "old", "call", "saxpy")


def test_damage(bundle: Path) -> None:
    ask = "use", bundle, np.float32([1]), "op", "negative"
    files = [path for path in bundle.glob("ndt_ops.*") if ".any." not in path.name]
    for path in files:
        os.truncate(path, 5000)
    assert "has been damaged, cut short or changed" in failure(FILE, *ask)
    for path in files:
        path.unlink()
    assert "No such file" in failure(FILE, *ask)
    edit(bundle, "end\n", "")
    assert f"{MANIFEST} is damaged or cut short" in failure(FILE, *ask)
    edit(bundle, "ndt bundle 1", "ndt bundle 2")
    assert "has format version 2, and this runtime reads version 1" in failure(MODULE, *ask)
    assert "'absent' is not a bundle" in failure(FILE, "use", "absent")


def test_bundling_again_loses_nothing(bundle: Path, write: Write) -> None:
    write(bundle / "mine.so", "kept")
    before = sorted(os.listdir(bundle))
    assert "bad.py:1:5: error" in refuse("bundle", "-o", bundle, write("bad.py", "x = y\n").name)
    assert sorted(os.listdir(bundle)) == before
    succeed("bundle", "-o", bundle, "negative", "--dtype", "i16", "--layout", "contiguous")
    listed = {line.split()[-1] for line in (bundle / MANIFEST).read_text().splitlines() if " in " in line}
    assert set(os.listdir(bundle)) == {*listed, MANIFEST, "mine.so"}


def test_a_record_spoils_no_other_file(write: Write) -> None:
    command = "run", "ndt.ops", "negative", "i16([1])"
    assert "is not a record" in refuse(*command, env={"NDT_RECORD": write("notes", "mine")})
    assert Path("notes").read_text() == "mine"
    assert "cannot write to absent/used" in refuse(*command, env={"NDT_RECORD": "absent/used"})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gpu ndt_ops uniform_f32", "a line is DEVICE MODULE"),
        ("cpu ndt_ops uniform_i8", "'ndt_ops' has no kernel 'uniform_i8'"),
        ("cpu ndt_ops nadd rows f32 f32,f32", "'ndt_ops' has no op 'nadd'"),
        ("cpu ndt_ops exp rows:1 f32 f32,f32", "there is no kind of loop 'rows:1'"),
        ("cpu ndt_ops exp flat f32 f32,f32", "'exp' has no loop 'flat' on this device"),
        ("cpu ndt_ops exp rows i8 f32,f32", "'exp' has no instance for i8"),
        ("cpu ndt_ops exp matmul f32 f32,f32", "this loop of 'exp' has 3 operands, not 2"),
        ("cpu ndt_ops exp rows f32 f32,f33", "there is no dtype 'f33'"),
    ],
)
def test_a_bad_line(line: str, message: str, write: Write) -> None:
    write("used", f"ndt record 1\n# a comment\n\n{line}\n")
    assert f"used:4: {message}" in refuse("bundle", "-o", "b", "--used", "used")
    assert not Path("b").exists()


@pytest.mark.parametrize(("start", "end"), [("", "\r\n"), ("\ufeff", "\r")])
def test_an_edited_record(write: Write, start: str, end: str) -> None:
    write("used", start + end.join(["# mine", "ndt record 1", " cpu\tndt_ops  uniform_f32 # why", "", "# no end"]))
    succeed("run", "ndt.ops", "negative", "i16([1])", env={"NDT_RECORD": "used"})
    succeed("bundle", "-o", "b", "--used", "used")
    write(f"b/{MANIFEST}", start + Path("b", MANIFEST).read_text().replace("\n", end))
    assert result("use", "b", "uniform", 4, np.int16([1]), "op", "negative").tolist() == [-1]


@pytest.mark.parametrize("verb", ["concat", "flatten", "full"])
def test_a_move_that_needed_no_loop_is_recorded(verb: str, write: Write) -> None:
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    result(a[:1], verb, 0, NDT_RECORD="used")
    succeed("bundle", "-o", "b", "--used", "used")
    expected = {"concat": np.hstack([a, a]).ravel(), "flatten": a.T.ravel(), "full": [1, 1]}[verb]
    np.testing.assert_array_equal(result("use", "b", a, verb, 1), expected)


def test_a_record_serves_integers_that_a_half_cannot_hold(write: Write) -> None:
    for number in (3, 2049):
        succeed("run", "ndt.ops", "multiply", "f16([1])", number, env={"NDT_RECORD": f"used{number}"})
    assert set(Path("used2049").read_text().splitlines()) < set(Path("used3").read_text().splitlines())


def test_other_refusals(write: Write) -> None:
    for words in (["add"], ["-o", "b"]):
        assert "bundle needs -o DIR, and ops" in refuse("bundle", *words, status=2)
    assert "--used is for bundle" in refuse("warm", "--used", "x", status=2)
    assert "is not a record" in refuse("bundle", "-o", "b", "--used", write("notes", "mine"))
    assert "nothing to bundle for native" in refuse("bundle", "-o", "b", "--used", write("used", "ndt record 1\n"))
    assert "'gelu' has no instance" in refuse("bundle", "-o", "b", "gelu", "negative", "--dtype", "i32")
    assert "function is 'copy'" in refuse("bundle", "-o", "b", "concat")
    assert "is not a GPU architecture" in refuse("bundle", "-o", "b", "add", "--target", "cuda", "--arch", "x86-64")
    assert "is not a CPU architecture" in refuse("bundle", "-o", "b", "add", "--arch", "../up")
    assert "another module is named 'k'" in refuse("bundle", "-o", "b", write("k.py", ""), write("sub/k.py", ""))
