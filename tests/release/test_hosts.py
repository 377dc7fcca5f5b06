"""A built module in a program that it knows nothing of: its loader, CPU, stacks, locale and const."""

import platform
import re
from pathlib import Path

import pytest
from driver import Write, execute, need_locale, need_program, output, refuse, succeed

SOURCE = """\
from typing import Annotated
from ndt import Array1, f32, f64, kernel, prange

@kernel
def double(x: Array1[f32], out: Array1[f32]) -> None:
    for i in prange(len(x)):
        out[i] = 2 * x[i]

@kernel
def show(x: f64) -> None:
    print(x, f"{x:.2f}")
    assert x < 1, f"{x} is too large"

@kernel
def roomy(n: int) -> f64:
    total = 0.0
    for turn in prange(4000):
        table: Annotated[list[f64], 40_000] = [0]
        for i in range(n):
            table[(i * 7919 + turn) % 40_000] += 1
        total += table[turn]
    return total
"""
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it names x86-64's CPUs")


def run_host(text: str, *flags: str, compiler: str = "gcc", **options: object) -> str:
    Path("host.c").write_text(f'#include "k.h"\n#include <stdio.h>\n{text}')
    output(compiler, "host.c", *flags, "-Wl,-rpath,$ORIGIN", "-o", "host")
    return output("./host", **options)


@pytest.fixture
def module(write: Write) -> None:
    succeed("build", write("k.py", SOURCE).name, "-o", ".")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_closing_it_and_forking(write: Write, compiler: str) -> None:
    succeed("build", write("k.py", SOURCE), "-o", ".", env={"CC": need_program(compiler)})
    host = """#include <dlfcn.h>
        #include <sys/wait.h>
        #include <unistd.h>
        static float x[1 << 20] = {1};
        static void use(void) {
            void *module = dlopen("./libk.so", RTLD_NOW);
            ndt_array1_f32 a = {x, {1 << 20}, {1}};
            ((__typeof__(k_double) *)dlsym(module, "k_double"))(a, a);
            dlclose(module);
            usleep(2000);
        }
        int main(void) {
            int status = -1;
            for (int turn = 0; turn < 10; turn++) use();
            alarm(60);
            if (!fork()) return alarm(60), use(), x[0] != 2048;
            wait(&status);
            printf("%g %d %d", x[0], status, !dlopen("./libk.so", RTLD_NOW | RTLD_NOLOAD));
        }"""
    assert run_host(host, env={"OMP_WAIT_POLICY": None, "OMP_NUM_THREADS": 3}) == "1024 0 1"


CALL = """int main(void) {
    float x[99] = {3};
    ndt_array1_f32 a = {x, {99}, {1}};
    int failed = k_double(a, a);
    printf("%g %s", x[0], failed ? ndt_k_error() : "");
}"""


@on_x86
def test_a_cpu_that_lacks_a_feature(write: Write) -> None:
    if " xop " in Path("/proc/cpuinfo").read_text():
        pytest.skip("this CPU has XOP")
    succeed("build", write("k.py", SOURCE), "-o", ".", "--arch", "bdver2")
    assert re.fullmatch(r"3 the module needs the CPU feature \w+, which this machine lacks", run_host(CALL, "libk.so"))
    assert "needs the CPU feature" in refuse("run", "k.py", "show", 0.5, "--arch", "bdver2")


@on_x86
@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_older_cpus_under_emulation(write: Write, compiler: str) -> None:
    succeed("build", write("k.py", SOURCE), "-o", ".", "--arch", "x86-64-v3", env={"CC": need_program(compiler)})
    run_host(CALL, "libk.so")
    for cpu, start in (("qemu64", "3 the module needs"), ("Nehalem", "3 the module needs"), ("Haswell", "6 ")):
        assert output(need_program("qemu-x86_64"), "-cpu", cpu, "./host").startswith(start)


def test_a_large_local_array_on_small_stacks(module: None) -> None:
    host = """#include <pthread.h>
        static void *work(void *total) { return k_roomy(1, total) ? total : NULL; }
        int main(void) {
            for (int kib = 128; kib < 1000; kib += 96) {
                pthread_attr_t small;
                pthread_t thread;
                double total = 0;
                pthread_attr_init(&small);
                pthread_attr_setstacksize(&small, kib << 10);
                pthread_create(&thread, &small, work, &total);
                if (pthread_join(thread, NULL) || total != 4000) return 1;
            }
            puts("done");
        }"""
    assert run_host(host, "libk.so", env={"OMP_STACKSIZE": "128K"}) == "done\n"


def test_a_decimal_comma(module: None) -> None:
    host = """#include <locale.h>
        int main(void) {
            setlocale(LC_ALL, "");
            if (k_show(2.5)) printf("%s\\n%.1f", ndt_k_error(), 0.5);
        }"""
    lines = run_host(host, "libk.so", env=need_locale()).splitlines()
    assert lines == ["2.5 2.50", "k.py:12: AssertionError: 2.5 is too large", "0,5"]


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "clang -std=c17", "g++ -xc++ -std=c++98", "clang++ -xc++"])
def test_const_inputs(module: None, compiler: str) -> None:
    name, *flags = compiler.split()
    host = """int main(void) {
            static const float fixed[] = {3};
            float x[] = {0};
            ndt_const_array1_f32 input = {fixed, {1}, {1}};
            ndt_array1_f32 out = {x, {1}, {1}};
            return k_double(input, out) || k_double(out, out) || printf("%g", (double)x[0]) < 0;
        }"""
    Path("use.c").write_text(f'#include "k.h"\n#include <stdio.h>\n{host}\n')
    strict = need_program(name), *flags, "-Wall", "-Wextra", "-pedantic", "-Wcast-qual", "-Werror", "use.c"
    output(*strict, "-L.", "-lk", "-Wl,-rpath,$ORIGIN", "-o", "host")
    assert output("./host") == "12"
    Path("use.c").write_text(Path("use.c").read_text().replace("k_double(out, out)", "k_double(out, input)"))
    assert "ndt_const_array1_f32" in execute(*strict, "-c").stderr


@pytest.mark.parametrize("flags", ["-xc", "-xc++ -DNDT_PLAIN_ARRAYS"])
def test_a_pointer_to_a_function_of_plain_arrays(module: None, flags: str) -> None:
    host = "int32_t (*twice)(ndt_array1_f32, ndt_array1_f32) = k_double;\n" + CALL.replace("k_double", "twice")
    Path("use.c").write_text(f'#include "k.h"\n#include <stdio.h>\n{host}\n')
    output("gcc", "-Wall", "-Werror", *flags.split(), "use.c", "-L.", "-lk", "-Wl,-rpath,$ORIGIN", "-o", "host")
    assert output("./host") == "6 "


def test_after_a_header_of_the_first_release(module: None, write: Write) -> None:
    older = (
        "#define NDT_ARRAY1_F32_DEFINED\ntypedef struct { float *data; int64_t shape[1], strides[1]; } ndt_array1_f32;"
    )
    write("use.cpp", f'#include <stdint.h>\n#include <stdio.h>\n{older}\n#include "k.h"\n{CALL}')
    output(need_program("g++"), "use.cpp", "-L.", "-lk", "-Wl,-rpath,$ORIGIN", "-o", "host")
    assert output("./host") == "6 "


def test_a_program_that_was_linked_by_path_can_move(module: None, tmp_path: Path) -> None:
    run_host(CALL, str(tmp_path / "libk.so"))
    Path("moved").mkdir()
    for name in ("host", "libk.so"):
        Path(name).rename(f"moved/{name}")
    assert output("moved/host") == "6 "


@on_x86
@pytest.mark.slow
def test_cross_compiling(write: Write) -> None:
    compiler = need_program("aarch64-linux-gnu-gcc")
    succeed("build", write("k.py", SOURCE), "-o", ".", env={"CC": compiler})
    write("host.c", f'#include "k.h"\n#include <stdio.h>\n{CALL}')
    output(compiler, "host.c", "libk.so", "-Wl,-rpath,$ORIGIN", "-o", "host")
    emulated = need_program("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", "-cpu", "cortex-a53", "./host"
    assert output(*emulated) == "6 "
    succeed("build", "k.py", "-o", ".", "--arch", "neoverse-v1", env={"CC": compiler})
    assert output(*emulated).startswith("3 the module needs the CPU feature")
    assert "its code cannot run here" in refuse("run", "k.py", "show", 0.5, env={"CC": compiler})
    succeed("bundle", "-o", "b", "negative", "--dtype", "f32", "--layout", "contiguous", env={"CC": compiler})
    assert {path.read_bytes()[18] for path in Path("b").glob("*.so")} == {183}  # ELF's number for AArch64
