"""Fetches GPT-2 from Hugging Face, or reads a folder in that form, and writes the files that gpt2.c reads."""

import argparse
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

PARTS = "ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"
# What gpt2.c takes for granted.
FIXED = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "layer_norm_epsilon": 1e-5,
    "n_inner": None,
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


def fetch(source: str) -> Path:
    if Path(source).is_dir():
        return Path(source)
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(source, allow_patterns=["config.json", "model.safetensors", "tokenizer.json"]))


def in_order(tensors: dict[str, np.ndarray], layers: int) -> Iterator[np.ndarray]:
    yield from (tensors["wte.weight"], tensors["wpe.weight"])
    for name in [*(f"h.{layer}.{part}" for layer in range(layers) for part in PARTS), "ln_f"]:
        yield from (tensors[f"{name}.weight"].T, tensors[f"{name}.bias"])


def round_to_bf16(values: np.ndarray) -> np.ndarray:
    """The bits of the nearest, with ties to even."""
    bits = values.view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)


def convert(source: Path, folder: Path) -> None:
    config = json.loads((source / "config.json").read_text())
    for key, value in FIXED.items():
        if config.get(key, value) != value:
            raise SystemExit(f"convert.py: gpt2.c needs {key} to be {value}, not {config[key]}")
    tensors = {name.removeprefix("transformer."): a for name, a in load_file(source / "model.safetensors").items()}
    weights = np.concatenate([a.ravel() for a in in_order(tensors, config["n_layer"])], dtype=np.float32)
    sizes = [config[key] for key in ("n_layer", "n_head", "n_embd", "n_positions", "vocab_size", "eos_token_id")]
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "config.npy", np.array([-1 if size is None else size for size in sizes], np.int64))
    np.save(folder / "f32.npy", weights)
    np.save(folder / "bf16.npy", round_to_bf16(weights))
    if (source / "tokenizer.json").exists() and not source.samefile(folder):
        shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the files go")
    parser.add_argument("--source", default="openai-community/gpt2", help="a model's name, or a folder")
    arguments = parser.parse_args()
    convert(fetch(arguments.source), arguments.folder)
