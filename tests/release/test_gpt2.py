"""examples/gpt2 from a bundle, on a small random model, against NumPy. `tools/bench gpt2` checks the real one."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from driver import ROOT, Write, execute, need_cuda_compiler, succeed
from probe import built_program
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

pytestmark = pytest.mark.unoptimised

EXAMPLE = ROOT / "examples/gpt2"
LAYERS, HEADS, WIDTH, CONTEXT, VOCABULARY = 2, 2, 128, 160, 301
SHAPES = {
    "ln_1": (1,),
    "attn.c_attn": (1, 3),
    "attn.c_proj": (1, 1),
    "ln_2": (1,),
    "mlp.c_fc": (1, 4),
    "mlp.c_proj": (4, 1),
}


def draw_weights() -> dict[str, np.ndarray]:
    """Each is a bf16, so both devices get the same."""
    shapes = {"wte.weight": (VOCABULARY, WIDTH), "wpe.weight": (CONTEXT, WIDTH)}
    parts = {f"h.{layer}.{name}": shape for layer in range(LAYERS) for name, shape in SHAPES.items()}
    for name, shape in (parts | {"ln_f": (1,)}).items():
        shapes |= {f"{name}.weight": [n * WIDTH for n in shape], f"{name}.bias": shape[-1] * WIDTH}
    rng = np.random.default_rng(0)
    drawn = {name: rng.normal("ln_" in name and "weight" in name, 0.08, shape) for name, shape in shapes.items()}
    return {name: (a.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32) for name, a in drawn.items()}


def logits_of(weights: dict[str, np.ndarray], tokens: list[int]) -> np.ndarray:
    def normalize(x: np.ndarray, name: str) -> np.ndarray:
        scaled = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return scaled * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def project(x: np.ndarray, name: str) -> np.ndarray:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    count = len(tokens)
    x = np.float64(weights["wte.weight"][tokens]) + weights["wpe.weight"][:count]
    for h in (f"h.{layer}" for layer in range(LAYERS)):
        qkv = project(normalize(x, f"{h}.ln_1"), f"{h}.attn.c_attn")
        q, k, v = qkv.reshape(count, 3, HEADS, -1).transpose(1, 2, 0, 3)
        scores = np.tril(np.exp(q @ k.mT / np.sqrt(WIDTH / HEADS)))
        attended = scores / scores.sum(2, keepdims=True) @ v
        x = x + project(attended.transpose(1, 0, 2).reshape(count, WIDTH), f"{h}.attn.c_proj")
        y = project(normalize(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")
        x = x + project(y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3))), f"{h}.mlp.c_proj")
    return normalize(x, "ln_f") @ weights["wte.weight"].T


def script(name: str, *words: object, **options: object) -> str:
    done = execute(sys.executable, EXAMPLE / name, *words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_generation(target: str, write: Write) -> None:
    program, weights = built_program("gpt2"), draw_weights()
    sizes = {"n_layer": LAYERS, "n_head": HEADS, "n_embd": WIDTH, "n_positions": CONTEXT, "vocab_size": VOCABULARY}
    write("source/config.json", json.dumps(sizes | {"eos_token_id": None}))
    save_file(weights, "source/model.safetensors")
    script("convert.py", "model", "--source", "source")
    succeed("bundle", "-o", "bundle", EXAMPLE / "kernels.py", "--used", EXAMPLE / "used.txt", "--target", target)
    start = program, *["-g"] * (target == "cuda"), "-n", 20, "-l", "logits.npy", "bundle", "model"
    for length in (1, 2, 7, 150, CONTEXT):
        prompt = np.random.default_rng(length).integers(VOCABULARY, size=length).tolist()
        done = execute(*start, *prompt, env={"PATH": ""})
        assert done.returncode == 0, done.stderr
        tokens, logits = list(map(int, done.stdout.split())), np.load("logits.npy")
        assert len(tokens) == min(20, CONTEXT + 1 - length)
        assert tokens == logits.argmax(1).tolist()
        expected = logits_of(weights, prompt + tokens[:-1])[length - 1 :]
        np.testing.assert_allclose(logits, expected, atol=1e-4 if target == "cpu" else 2**-6 * abs(expected).max())
    for prompt, message in (([VOCABULARY], "a token is a number"), ([0] * (CONTEXT + 1), "longer than")):
        assert message in execute(*start, *prompt).stderr


@pytest.mark.slow
def test_its_kernels_build_for_a_gpu(write: Write) -> None:
    """Of the record's loops only one, since they take nvcc a minute."""
    need_cuda_compiler()
    lines = (EXAMPLE / "used.txt").read_text().splitlines()
    write("used", f"{lines[0]}\n{next(line for line in lines if line.startswith('cuda kernels add_gelu matvec'))}\n")
    succeed("bundle", "-o", "b", EXAMPLE / "kernels.py", "--used", "used", "--arch", "sm_90")
    assert "\ntarget cuda sm_90 90 90\n" in Path("b/ndt-bundle.txt").read_text()


@pytest.mark.parametrize("text", ["Hello", " naïve 日本 🙂\n-n"])
def test_text_to_tokens_and_back(text: str, write: Write) -> None:
    """A token for each byte, so a character may take several."""
    tokenizer = Tokenizer(models.BPE({byte: k for k, byte in enumerate(pre_tokenizers.ByteLevel.alphabet())}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    write("tokenizer.json", tokenizer.to_str())
    tokens = script("tokens.py", ".", text).split()
    assert len(tokens) == len(text.encode())
    assert script("tokens.py", ".", stdin=None, input="\n".join(tokens)) == text + "\n"
