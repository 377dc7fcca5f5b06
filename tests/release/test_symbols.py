"""What the libraries export. Programs link to these names, so one may be added but never removed or changed."""

import re
from pathlib import Path

import pytest
from driver import NDTC, PACKAGE_PATH, ROOT, execute, need_program

LIBNDT = """
    array_arange array_as_strided array_assign array_broadcast_axes array_broadcast_to array_buffer array_concat
    array_convert array_create array_describe array_empty array_eye array_flip array_from_dlpack
    array_from_legacy_dlpack array_full array_index array_is_contiguous array_load array_map array_normal array_offset
    array_ones array_permute array_release array_reshape array_save array_squeeze array_take array_to_dlpack
    array_to_legacy_dlpack array_uniform array_unsqueeze array_wrap array_zeros attention bool buffer_create
    buffer_describe buffer_release buffer_wrap bundle_load bundle_use conv2d error_message function_apply
    function_call graph_begin graph_end graph_launch graph_release halo_pack_scalar halo_pack_vector
    halo_unpack_scalar halo_unpack_vector int matmul matrix_add_identity matrix_set_identity matrix_symmetrize
    matrix_transpose module_close module_describe module_find module_find_op module_open module_synchronize of
    op_call op_describe op_describe_reduction op_find op_reduce op_scan pool_measure pool_trim real set_allocator
    stream_create stream_follow stream_release stream_synchronize uint
"""
LIBRARIES = {
    "ndt": (
        "runtime",
        {"NDT_1": LIBNDT, "NDT_2": "array_gpu array_imag array_real complex get_threads set_threads version"},
    ),
    "ndtc": ("transpiler", {"NDTC_1": "init load_file load_string"}),
}


def exports(library: Path) -> set[str]:
    listing = execute(need_program("nm"), "--dynamic", "--defined-only", library).stdout
    return {line.split()[-1] for line in listing.splitlines() if " A " not in line}


@pytest.mark.parametrize("name", LIBRARIES)
def test_exports(name: str) -> None:
    folder, versions = LIBRARIES[name]
    expected = {f"{name}_{each}": version for version, listed in versions.items() for each in listed.split()}
    header = (ROOT / folder / "include" / f"{name}.h").read_text()
    assert set(re.findall(r"(?m)^NDT_API [^(]*?(\w+)\(", header)) == set(expected)
    found = exports(NDTC.parent / folder / f"lib{name}.so.0")
    assert {each for each in found if "@@NDT_PRIVATE_" not in each} == set(map("@@".join, expected.items()))
    assert all(each.startswith(f"{name}_") for each in found)


def test_the_extension_exports_only_its_two_entries() -> None:
    if not (extension := PACKAGE_PATH / "ndt/_core.abi3.so").is_file():
        pytest.skip("the build has no Python package")
    assert {each.partition("@")[0] for each in exports(extension)} == {"PyInit__core", "ndtc_main"}
