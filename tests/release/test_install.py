"""What `meson install` gives, moved somewhere else and used from outside the tree."""

import os
import re
import shlex
from pathlib import Path

import numpy as np
from driver import ROOT, Write, need_program, output


def build_host(prefix: Path, compiler: str, source: Path, package: str) -> dict[str, object]:
    """Gives the environment that ./host needs."""
    libraries = next(prefix.rglob("libndt.so")).parent
    env = {
        "PKG_CONFIG_PATH": libraries / "pkgconfig",
        "LD_LIBRARY_PATH": f"{libraries}:{os.getenv('LD_LIBRARY_PATH', '')}",
    }
    flags = shlex.split(output(need_program("pkg-config"), "--cflags", "--libs", package, env=env))
    output(need_program(compiler), "-Wall", "-Werror", source, *flags, "-o", "host")
    return env


def test_embed(prefix: Path, target: str, write: Write) -> None:
    source, kernels = (write(name, (ROOT / "examples/embed" / name).read_text()) for name in ("embed.c", "kernels.py"))
    *lines, message = output("./host", kernels, target, env=build_host(prefix, "gcc", source, "ndtc")).splitlines()
    a = np.arange(12.0).reshape(3, 4)
    x = a[:, ::-2].T - a[0, :3]
    x /= 1 + np.exp(-8 * (x - 4))
    assert lines == [*(" ".join(f"{value:.2f}" for value in row) for row in x), f"total {x.sum():.2f}"]
    assert message == "subtract: the shapes (3, 4) and (3,) do not broadcast"


def test_halo_mpi(prefix: Path, target: str, write: Write) -> None:
    source, kernels = (
        write(name, (ROOT / "examples/halo_mpi" / name).read_text()) for name in ("halo_mpi.c", "kernels.py")
    )
    env = build_host(prefix, "mpicc", source, "ndtc")
    plate = np.pad(np.add.outer(np.arange(45) // 8, np.arange(71) // 8) % 2 * 100, 1).astype(np.float32)
    for _ in range(30):
        inner = plate[1:-1, 1:-1]
        inner += np.float32(0.2) * (plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:] - 4 * inner)
    start = need_program("mpirun"), "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n"
    for ranks in (1, 2, 4):
        output(*start, ranks, "./host", kernels, target, 45, 71, 30, f"{ranks}.npy", env=env)
        assert np.load(f"{ranks}.npy").tobytes() == plate[1:-1, 1:-1].tobytes()


def test_the_headers_examples(prefix: Path, write: Write) -> None:
    opening = (
        re.findall(r"(?m)^//     (.*)$", (prefix / "include" / name).read_text()) for name in ("ndt.h", "ndtc.h")
    )
    arrays, compiler = ("\n".join(lines) for lines in opening)
    show = 'printf("%g ", ((float *)ndt_array_describe(NAME)->data)[1]);'
    arrays = arrays.replace("ndt_array_release(a)", show.replace("NAME", "doubled") + "ndt_array_release(a)")
    source = f"""#include <ndtc.h>
        #include <stdio.h>
        int main(void) {{
            {{ {arrays} }}
            ndt_array *a, *b, *out = NULL;
            ndt_target floats = {{NDT_F32, NDT_CPU}};
            if (ndt_array_zeros(NDT_DIMS(2), floats, &a) || ndt_array_ones(NDT_DIMS(2), floats, &b)) return 1;
            {compiler}
            {show.replace("NAME", "out")}
        }}"""
    assert output("./host", env=build_host(prefix, "gcc", write("host.c", source), "ndtc")) == "8 0.25 "


def test_cpp_without_the_compiler(prefix: Path, write: Write) -> None:
    source = """#include <cstdio>
        #include <ndt.h>
        int main() {
            const int64_t shape[] = {2, 3};
            ndt_array *a, *turned;
            const ndt_op *add;
            if (ndt_array_zeros({2, shape}, {NDT_F32, NDT_CPU, nullptr}, &a)) return 1;
            if (ndt_array_permute(a, NDT_ALL_AXES, &turned) || !ndt_op_find("add", &add)) return 1;
            std::printf("%d %s", int(ndt_array_describe(turned)->shape[0]), ndt_error_message());
        }"""
    shown = output("./host", env=build_host(prefix, "g++", write("host.cpp", source), "ndt"))
    assert (
        shown == "3 the built-in op 'add' needs a bundle or the compiler: call ndt_bundle_use, or libndtc's ndtc_init"
    )


def test_built_in_ops_need_no_compiler(prefix: Path, write: Write, cache: Path) -> None:
    bare = {"CC": "absent", "NDT_PREBUILT": None, "NDT_TUNE": None}
    assert output(prefix / "bin/ndtc", "run", "ndt.ops", "relu", "[-1,2]", env=bare) == "[0, 2]\n"
    source = """#include <ndtc.h>
        #include <stdio.h>
        int main(void) {
            ndt_array *ones, *product = NULL;
            ndtc_init();
            if (ndt_array_ones(NDT_DIMS(3, 3), (ndt_target){NDT_F64, NDT_CPU}, &ones)) return 1;
            if (ndt_matmul(ones, ones, NULL, &product, NULL)) return 1;
            printf("%g", ((double *)ndt_array_describe(product)->data)[8]);
        }"""
    assert output("./host", env=build_host(prefix, "gcc", write("host.c", source), "ndtc") | bare) == "3"


def test_contents(prefix: Path) -> None:
    for path in ROOT.glob("stdlib/**/*.py"):
        assert (prefix / "share/ndt" / path.relative_to(ROOT)).read_text() == path.read_text()
    assert next(prefix.rglob("libndt.so")).stat().st_size < 600_000
    assert sum(path.lstat().st_size for path in prefix.rglob("*")) < 15_000_000
    assert not list(prefix.rglob("*.a"))
    for name in ("libffi", "tree-sitter", "tree-sitter-python", "utf8proc", "xxhash"):
        assert "Copyright" in (prefix / f"share/doc/ndtc/licenses/{name}.txt").read_text()


def test_the_cmake_packages_libraries(prefix: Path, write: Write) -> None:
    write("host.c", "#include <ndtc.h>\n#include <stdio.h>\nint main(void) { ndtc_init(); puts(ndt_version()); }\n")
    lines = "project(p C)", "find_package(ndtc REQUIRED)", "add_executable(host host.c)"
    write("CMakeLists.txt", "\n".join([*lines, "target_link_libraries(host ndtc::ndtc)"]))
    output(need_program("cmake"), "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", "build")
    assert f"ndtc {output('build/host')}" == output(prefix / "bin/ndtc", "--version")
