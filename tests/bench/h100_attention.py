"""Attention, full and causal, beside PyTorch's FlashAttention-2 back end."""

from argparse import Namespace
from functools import partial
from typing import Any

import torch
import wavesmith
from h100_module import normal, open_device, poison
from h100_product import Product
from h100_range import bound, microseconds
from table import Table
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

BATCH, HEADS, TOKENS, WIDTH = 2, 32, 8192, 128
SCALE = WIDTH**-0.5
# Ours may be this much further from the exact result than PyTorch's, which rounds alike.
LEEWAY = 1.5


def flash(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, is_causal: bool) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        return scaled_dot_product_attention(q, k, v, is_causal=is_causal, enable_gqa=True)


def error_in_last_head(result: torch.Tensor, inputs: list[torch.Tensor], is_causal: bool) -> float:
    """The root mean square, against f64."""
    q, k, v = (tensor[-1:, -1:].double() for tensor in inputs)
    exact = scaled_dot_product_attention(q, k, v, is_causal=is_causal)
    return float((result[-1:, -1:].double() - exact).square().mean().sqrt())


def race(product: Product, is_causal: bool) -> tuple[dict[str, float], bool]:
    """The shipped causal kernel has its tokens outside its heads, and a key head for every four."""
    def make(fill: Any, heads: int) -> torch.Tensor:
        shape = (BATCH, TOKENS, heads, WIDTH) if is_causal else (BATCH, heads, TOKENS, WIDTH)
        return fill(*shape, dtype=torch.bfloat16)

    def by_heads(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.transpose(1, 2) if is_causal else tensor

    key_heads = HEADS // 4 if is_causal else HEADS
    tensors = {"Q": make(normal, HEADS), "K": make(normal, key_heads),
               "V": make(normal, key_heads), "O": make(poison, HEADS)}
    kernel = wavesmith.Kernel(product.compile("attention_causal" if is_causal else "attention"))
    inputs = [by_heads(tensors[name]) for name in "QKV"]
    calls = {"ours": bound(kernel, {**tensors, "scale": SCALE}),
             "PyTorch": partial(flash, *inputs, is_causal)}
    calls["ours"]()
    ours, theirs = by_heads(tensors["O"]), calls["PyTorch"]()
    errors = [error_in_last_head(result, inputs, is_causal) for result in (ours, theirs)]
    is_close = torch.allclose(ours, theirs, rtol=2**-6, atol=2**-6)
    return microseconds(calls), is_close and errors[0] <= LEEWAY * errors[1]


def attention(product: Product, _: Namespace) -> dict[str, Any]:
    device, table, times, is_right = open_device(), Table(), {}, True
    table.section(f"TFLOP/s on {device} at {BATCH}x{HEADS}x{TOKENS}x{WIDTH}; causal counts half",
                  "at least PyTorch's", "ours", "PyTorch", "ratio")
    for name, share in [("full", 1), ("causal", 0.5)]:
        times[name], agrees = race(product, name == "causal")
        is_right &= agrees
        operations = share * 4 * BATCH * HEADS * TOKENS**2 * WIDTH
        ours, theirs = (operations / time / 1e6 for time in times[name].values())
        table.row(name, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.2f}", met=ours >= theirs)
    return {"ok": is_right, "device": device, "microseconds": times}
