"""libndtc: kernel files and strings, compiled in process."""

import ctypes
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from driver import Write, succeed
from elements import assert_same

from runtime import COMPILE, KERNEL, NdtError, Op, call, library, load_file, load_string, make, operands, upload

SCALED = """from ndt import elementwise, f32, f64
from helper import FACTOR

@elementwise
def scaled[T: (f32, f64)](x: T) -> T:
    return FACTOR * x
"""


def test_a_fault_in_the_source() -> None:
    with pytest.raises(NdtError, match="slip.py:2:5: error: name 'y' is not defined") as caught:
        load_string("x = 1\nx = y\n", name="slip")
    assert caught.value.status == COMPILE
    with pytest.raises(NdtError, match="cannot read absent.py"):
        load_file(Path("absent.py"))


def test_flags(target: str) -> None:
    source = "from ndt import elementwise\n@elementwise\ndef share(a: int, b: int) -> int:\n    return a // b\n"
    x = upload(np.int64([6, 0]), target)
    assert_same(Op("share", load_string(source, flags=8))(12, x).numpy(), np.int64([2, 0]))
    with pytest.raises(NdtError, match="text.py:4: ZeroDivisionError") as caught:
        Op("share", load_string(source))(12, x).numpy()
    assert caught.value.status == KERNEL


def test_later_loops_come_from_the_text_that_was_loaded(write: Write) -> None:
    path, helper = write("scaled.py", SCALED), write("lib/helper.py", "FACTOR = 2")
    module = make("ndtc_load_file", b"scaled.py", 0, 0, (ctypes.c_char_p * 2)(b"lib", None))
    scaled = Op("scaled", module)
    os.chdir("/")
    path.write_text("nonsense(")
    assert_same(scaled(upload(np.float32([1]), "cpu")).numpy(), np.float32([2]))
    helper.write_text("FACTOR = 3")
    with pytest.raises(NdtError, match="helper.py has changed since .*scaled.py was loaded"):
        scaled(1.0)
    assert_same(scaled(upload(np.float32([2]), "cpu")).numpy(), np.float32([4]))
    library().ndt_module_close(module)


def test_what_the_command_warmed_is_not_built_again(cache: Path) -> None:
    Op("fuzzy_or_max")  # this process may have the library's description already
    succeed("warm", "fuzzy_or_max", "--dtype", "bf16")
    entries = sorted(cache.rglob("*.so"))
    one = upload(np.full((40, 40), 0x3F80, np.uint16), "cpu", "bf16")
    assert (Op("fuzzy_or_max")(one, one.T).numpy() == 0x3F80).all()
    assert sorted(cache.rglob("*.so")) == entries


def test_a_kernel_takes_arrays_and_numbers(target: str) -> None:
    source = "from ndt import *\n@kernel\ndef pick(x: Array1[f32], i: u8) -> f32:\n    return x[i]\n"
    pick, result = make("ndt_module_find", load_string(source, target), b"pick"), ctypes.c_float()
    x, results = upload(np.float32([1, 2, 3]), target)[::-1], (ctypes.c_void_p * 1)(ctypes.addressof(result))
    call("ndt_function_apply", pick, operands([x, 2]), 2, results, 1, None)
    assert result.value == 1
    for args, text in (([x, 256], "'i': 256 is out of range"), ([x, 1.0], "not a float"), ([1, 1], "takes an array")):
        with pytest.raises(NdtError, match=text):
            call("ndt_function_apply", pick, operands(args), 2, results, 1, None)


def test_a_small_stack() -> None:
    source = f"from ndt import elementwise\n@elementwise\ndef deep(x: int) -> int:\n    return x{' + x' * 300}\n"
    results = []
    usual = threading.stack_size(256 << 10)
    thread = threading.Thread(target=lambda: results.append(Op("deep", load_string(source))(2).numpy()))
    thread.start()
    threading.stack_size(usual)
    thread.join()
    assert results == [602]
