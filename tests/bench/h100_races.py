"""The work on which our kernels race the best that PyTorch and Triton have for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import h100_triton
import torch
from expert_rows import uneven_starts
from h100_product import Formula
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention, silu

Call = Callable[[], torch.Tensor]
PRODUCT = Formula("D[m,n] = sum(A[m,k] * B[n,k])", "bf16: A B D")


@dataclass(frozen=True)
class Race:
    kernel: str | Formula
    flags: str
    operations: float
    arguments: dict[str, Any]  # the first is the output
    peers: dict[str, Call]


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


def triton_product(a: torch.Tensor, b: torch.Tensor, tiling: tuple[int, ...]) -> Call:
    (m, k), n, (rows, columns, depth, warps, stages) = a.shape, b.shape[0], tiling
    d, grid = normal(m, n), (-(-m // rows) * -(-n // columns),)

    def call() -> torch.Tensor:
        h100_triton.product[grid](a, b, d, m, n, k, k, k, n, rows, columns, depth,
                                  num_warps=warps, num_stages=stages)
        return d
    return call


def dense(m: int, n: int, k: int) -> Race:
    a, b = normal(m, k), normal(n, k)
    tiling = (128, 256, 64, 8, 4) if m > 128 else (max(m, 16), 64, 128, 4, 4)
    return Race(PRODUCT, f"--for-size m={m},n={n},k={k}", 2 * m * n * k,
                {"D": normal(m, n), "A": a, "B": b},
                {"cuBLAS": partial(torch.mm, a, b.T, out=normal(m, n)),
                 "Triton": triton_product(a, b, tiling)})


def unaligned(size: int = 4096) -> Race:
    """The peer has the same values in aligned rows."""
    a, b = normal(size, size + 8), normal(size, size + 8)
    a[:, size + 1:] = 0
    return Race(PRODUCT, f"--for-size m={size},n={size},k={size + 1}", 2 * size**3,
                {"D": normal(size, size), "A": a[:, :size + 1].contiguous(),
                 "B": b[:, :size + 1].contiguous()},
                {"cuBLAS, aligned": partial(torch.mm, a, b.T, out=normal(size, size))})


def gathered(size: int = 4096) -> Race:
    """The peer has the rows in order."""
    a, b = normal(size, size), normal(size, size)
    rows = torch.randperm(size, device="cuda")
    formula = Formula("D[m,n] = sum(k: A[Row[m],k] * B[n,k])",
                      "bf16[rows, k]: A; bf16: B D; i32: Row")
    return Race(formula, f"--for-size m={size},n={size},k={size}", 2 * size**3,
                {"D": normal(size, size), "A": a, "B": b, "Row": rows.int()},
                {"cuBLAS, plain": partial(torch.mm, a[rows], b.T, out=normal(size, size))})


def tf32(size: int = 4096) -> Race:
    a, b, d = (torch.randn(size, size, device="cuda") for _ in range(3))
    torch.set_float32_matmul_precision("high")
    return Race(Formula("D[m,n] = sum(tf32(A[m,k]) * tf32(B[n,k]))", "f32: A B D"),
                f"--for-size m={size},n={size},k={size}", 2 * size**3, {"D": d, "A": a, "B": b},
                {"cuBLAS": partial(torch.mm, a, b.T, out=d.clone())})


def fp8(has_blocks: bool, size: int = 8192) -> Race:
    """Block scales are all 1, so that the peer, which has none, gives the same."""
    a, b = (normal(size, size).to(torch.float8_e4m3fn) for _ in range(2))
    ones = partial(torch.ones, device="cuda")
    scales = {"SA": ones(size, size // 128), "SB": ones(size // 128, size // 128)}
    formula = (Formula("D[m,n] = sum(A[m,k] * SA[m,k/128] * B[n,k] * SB[n/128,k/128])",
                       "e4m3: A B; f32: SA SB; bf16: D") if has_blocks else
               Formula("D[m,n] = sum(A[m,k] * B[n,k])", "e4m3: A B; bf16: D"))
    return Race(formula, f"--for-size m={size},n={size},k={size}", 2 * size**3,
                {"D": normal(size, size), "A": a, "B": b, **(scales if has_blocks else {})},
                {"_scaled_mm": partial(torch._scaled_mm, a, b.T, ones(()), ones(()),
                                       out_dtype=torch.bfloat16)})


def swiglu(m: int = 4096, n: int = 14336, k: int = 4096) -> Race:
    x, g, u = normal(m, k), normal(n, k) / 64, normal(n, k) / 64
    return Race("swiglu", f"--for-size m={m},n={n},k={k}", 4 * m * n * k,
                {"H": normal(m, n), "X": x, "G": g, "U": u},
                {"PyTorch": lambda: silu(x @ g.T) * (x @ u.T)})


def grouped(m: int = 16384, n: int = 2048, k: int = 4096, groups: int = 64) -> Race:
    ends = uneven_starts(groups)
    starts = torch.tensor([end * m // ends[-1] for end in ends], dtype=torch.int32, device="cuda")
    x, w = normal(m, k), normal(groups, n, k)
    return Race("experts_grouped", f"--for-size m={m},n={n},k={k},g={groups}", 2 * m * n * k,
                {"Y": normal(m, n), "X": x, "W": w, "Start": starts},
                {"_grouped_mm": partial(torch._grouped_mm, x, w.mT, starts[1:].clone())})


def attention(is_causal: bool, batch: int = 2, heads: int = 32, tokens: int = 8192) -> Race:
    """The shipped causal kernel has its tokens outside its heads, and a key head for every four."""
    def turned(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.transpose(1, 2) if is_causal else tensor

    def make(count: int) -> torch.Tensor:
        return turned(normal(batch, count, tokens, 128)).contiguous()

    def peer(backend: SDPBackend) -> torch.Tensor:
        with sdpa_kernel(backend):
            return turned(scaled_dot_product_attention(*map(turned, (q, k, v)), is_causal=is_causal,
                                                       enable_gqa=True))

    q, k, v = make(heads), *(make(heads // 4 if is_causal else heads) for _ in range(2))
    return Race("attention_causal" if is_causal else "attention", "",
                (2 if is_causal else 4) * batch * heads * tokens**2 * 128,
                {"O": make(heads), "Q": q, "K": k, "V": v, "scale": 128**-0.5},
                {"cuDNN": partial(peer, SDPBackend.CUDNN_ATTENTION),
                 "FlashAttention-2": partial(peer, SDPBackend.FLASH_ATTENTION)})


#: Each with the least speed, as a share of the best peer's.
RACES: dict[str, tuple[Callable[[], Race], float]] = {
    **{"bf16 {}x{}x{}".format(*size): (partial(dense, *size), 0.95) for size in [
        (4096, 4096, 4096), (8192, 8192, 8192), (2048, 10240, 8192), (128, 10240, 8192),
        (16, 10240, 8192), (1, 8192, 28672)]},
    "unaligned rows": (unaligned, 0.5),
    "gathered rows": (gathered, 0.5),
    "tf32": (tf32, 0.5),
    "fp8": (partial(fp8, False), 1.0),
    "fp8 in blocks": (partial(fp8, True), 0.9),
    "swiglu": (swiglu, 1.1),
    "grouped": (grouped, 1.1),
    "attention": (partial(attention, False), 0.95),
    "attention, causal": (partial(attention, True), 0.95),
}
