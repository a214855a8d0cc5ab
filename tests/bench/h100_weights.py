"""A product with 4-bit weights and few rows, beside cuBLAS on the same weights in bf16."""

from argparse import Namespace
from functools import partial
from typing import Any

import torch
import wavesmith
from h100_module import error_share, normal, open_device, poison
from h100_product import Product
from h100_range import bound, microseconds
from table import Table

N, K, BLOCK = 28672, 8192, 128  # even the 4-bit weights are over twice the L2
ROWS = (1, 16, 64)
LEAST_GAIN = 2.5


def random_bytes(end: int, *shape: int) -> torch.Tensor:
    return torch.randint(end, shape, dtype=torch.uint8, device="cuda")


def widened(tensors: dict[str, torch.Tensor]) -> torch.Tensor:
    nibbles = torch.stack([tensors["W"] & 15, tensors["W"] >> 4], dim=-1).reshape(N, -1, BLOCK)
    return ((nibbles.half() - tensors["Z"][..., None]) * tensors["S"][..., None]).reshape(N, K)


def weights(product: Product, _: Namespace) -> dict[str, Any]:
    device, table, times, is_right = open_device(), Table(), {}, True
    stored = {"W": random_bytes(256, N, K // 2), "Z": random_bytes(16, N, K // BLOCK),
              "S": normal(N, K // BLOCK) / 8}
    exact = widened(stored)
    in_bf16 = exact.bfloat16()
    table.section(f"Microseconds on {device}, n={N}, k={K}",
                  f"{LEAST_GAIN} times as fast at m=16", "int4", "cuBLAS bf16", "gain")
    for m in ROWS:
        x, y = normal(m, K), poison(m, N)
        file = product.compile("gemm_int4_weights", f"--for-size m={m},n={N},k={K}")
        ours = bound(wavesmith.Kernel(file), {"X": x, "Y": y, **stored})
        theirs = partial(torch.mm, x.bfloat16(), in_bf16.T, out=y.bfloat16())
        ours()
        theirs()
        is_right &= error_share(y, torch.mm(x.double(), exact.double().T), K) <= 1
        times[m] = time = microseconds({"int4": ours, "cuBLAS": theirs})
        gain = time["cuBLAS"] / time["int4"]
        table.row(f"m={m}", f"{time['int4']:.1f}", f"{time['cuBLAS']:.1f}", f"{gain:.2f}",
                  met=gain >= LEAST_GAIN if m == 16 else None)
    return {"ok": is_right, "device": device, "microseconds": times}
