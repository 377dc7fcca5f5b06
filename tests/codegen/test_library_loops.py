"""Every loop of every op can be generated. The tests of values meet only a sample of the instances and layouts."""

import re

import pytest
from driver import ROOT, TARGETS, Write, succeed

LIBRARY = "".join(path.read_text() for path in sorted(ROOT.glob("stdlib/ops/*.py")))
OPS = re.findall(r"(?ms)^@(?:elementwise|reduction)\b.*?^def ([a-z]\w*)", LIBRARY)


def test_the_list_is_whole() -> None:
    assert {"add", "sum", "softmax", "layer_norm", "dot"} <= set(OPS)


@pytest.mark.slow
@pytest.mark.parametrize("device", TARGETS)
@pytest.mark.parametrize("name", OPS)
def test_all_loops(name: str, device: str, write: Write) -> None:
    source = write("one.py", f"import ndt.ops\nown = ndt.ops.{name}\n")
    assert "ndt_loops[] = {" in succeed("emit", source, "--target", device)


@pytest.mark.parametrize(
    ("dtype", "function", "is_called"), [("f32", "sin", True), ("bf16", "sin", False), ("f32", "exp", False)]
)
def test_a_gpu_calls_a_long_op_on_wide_elements(dtype: str, function: str, is_called: bool, write: Write) -> None:
    text = f"import ndt\n@ndt.elementwise\ndef own(x: ndt.{dtype}) -> ndt.{dtype}:\n    return ndt.{function}(x)\n"
    code = succeed("emit", write("one.py", text), "--target", "cuda")
    assert len(re.findall(r"__noinline__ \w+ one_own\w*\(", code)) == is_called
