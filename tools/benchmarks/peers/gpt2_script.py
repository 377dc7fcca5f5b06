"""GPT-2 through transformers. `generate` prints tokens as examples/gpt2 does, in a bare loop for speed.

gpt2_script.py generate DEVICE FOLDER COUNT TOKEN...
gpt2_script.py logits DEVICE FOLDER FILE.npy TOKEN...    at each position, in f32 and in the device's dtype
gpt2_script.py draw DEVICE FOLDER                        random weights
"""

import sys

import numpy as np
import torch
from transformers import GPT2Config, GPT2LMHeadModel


def load(folder: str, device: str, dtype: torch.dtype) -> GPT2LMHeadModel:
    return GPT2LMHeadModel.from_pretrained(folder, dtype=dtype).to(device).eval()


def generate(model: GPT2LMHeadModel, tokens: torch.Tensor, count: int) -> None:
    cache = None
    for _ in range(count):
        output = model(tokens, past_key_values=cache, use_cache=True, logits_to_keep=1)
        cache, tokens = output.past_key_values, output.logits.argmax(-1)
        print(tokens.item(), flush=True)


def draw(folder: str) -> None:
    """The library starts biases at 0, which would hide a fault in them."""
    torch.manual_seed(0)
    model = GPT2LMHeadModel(GPT2Config(eos_token_id=None))
    for parameter in model.parameters():
        parameter += 0.03 * torch.randn_like(parameter)
    model.save_pretrained(folder)


@torch.inference_mode()
def main(verb: str, device: str, folder: str, argument: str = "", *words: str) -> None:
    if verb == "draw":
        return draw(folder)
    torch.backends.cuda.enable_cudnn_sdp(False)  # which plans again for each length of the cache
    dtype = torch.float32 if device == "cpu" else torch.bfloat16
    tokens = torch.tensor([list(map(int, words))], device=device)
    if verb == "generate":
        return generate(load(folder, device, dtype), tokens, int(argument))
    logits = [load(folder, device, each)(tokens).logits[0].float().cpu() for each in (torch.float32, dtype)]
    return np.save(argument, torch.stack(logits).numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
