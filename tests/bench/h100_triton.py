"""Compiles Triton's f16 GEMM for sm_90, as kernel files that the Python module launches.

No GPU is needed. Triton reads DISABLE_MMA_V3 as it compiles, so both kinds can run in one process.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

import triton
import triton.language as tl
from kernels import Failed
from make_peers import Value, tile_origin
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


class Config(NamedTuple):
    wgmma: bool
    m: int
    n: int
    k: int
    warps: int
    stages: int

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}, {self.warps} warps, {self.stages} stages"


CONFIGS = [Config(wgmma, *tiling) for wgmma in (False, True) for tiling in [
    (128, 256, 64, 8, 3), (128, 256, 64, 8, 4), (256, 128, 64, 8, 3), (256, 128, 64, 8, 4),
    (128, 256, 32, 8, 4), (256, 128, 32, 8, 4), (128, 128, 64, 4, 3), (128, 128, 64, 4, 4),
    (128, 128, 32, 4, 4), (128, 128, 32, 4, 5), (128, 128, 64, 8, 3), (128, 128, 128, 8, 3),
    (64, 256, 32, 4, 4), (128, 64, 64, 4, 4)]]

KERNEL_FILE = """name = "triton"
compute = "D[m,n] = sum(A[m,k] * B[n,k])"
types = {{ A = "f16", B = "f16", D = "f16" }}
assume = {{ align = 32, multiple_of = {{ m = 16, n = 16, k = {config.k} }} }}
[launch]
target = "sm_90"
code = "triton.cubin"
symbol = "product"
workgroup = [{threads}]
grid = ["ceil_div(m, {config.m}) * ceil_div(n, {config.n})"]
dynamic_lds = {shared}
arguments = [{arguments}]
"""
#: The last two are Triton's scratch memory, of which this kernel has none.
ARGUMENTS = [(0, "ptr", "A"), (8, "ptr", "B"), (16, "ptr", "D"), (24, "i32", "m"), (28, "i32", "n"),
             (32, "i32", "k"), (36, "i32", "stride(A, m)"), (40, "i32", "stride(B, n)"),
             (44, "i32", "stride(D, m)"), (48, "ptr", "0"), (56, "ptr", "0")]


@triton.jit
def product(a: Value, b: Value, d: Value, M: Value, N: Value, K: Value, lda: Value, ldb: Value,
            ldd: Value, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr) -> None:
    """As lean as it can be: no scalars, no C, and no mask in the loop."""
    row0, col0 = tile_origin(M, N, BM, BN, 8, 1)
    rows, cols, depth = row0 + tl.arange(0, BM), col0 + tl.arange(0, BN), tl.arange(0, BK)
    a_tile = a + ((rows % M)[:, None] * lda + depth[None, :])
    b_tile = b + (depth[:, None] + (cols % N)[None, :] * ldb)
    total = tl.zeros((BM, BN), tl.float32)
    for _ in range(K // BK):
        total = tl.dot(tl.load(a_tile), tl.load(b_tile), total)
        a_tile += BK
        b_tile += BK
    inside = (rows[:, None] < M) & (cols[None, :] < N)
    tl.store(d + (rows[:, None] * ldd + cols[None, :]), total.to(d.dtype.element_ty), inside)


def compile_config(config: Config, folder: Path) -> Path:
    """It sets variables, so give it a process of its own."""
    os.environ["DISABLE_MMA_V3"] = "0" if config.wgmma else "1"
    os.environ["TRITON_CACHE_DIR"] = str(folder)
    kinds = ["*fp16"] * 3 + ["i32"] * 6 + ["constexpr"] * 3
    # What a launch through Triton derives from arguments that are multiples of 16.
    hints = {(position,): [["tt.divisibility", 16]] for position in range(9)}
    source = ASTSource(product, dict(zip(product.arg_names, kinds, strict=True)),
                       {"BM": config.m, "BN": config.n, "BK": config.k}, hints)
    kernel = triton.compile(source, GPUTarget("cuda", 90, 32),
                            {"num_warps": config.warps, "num_stages": config.stages})
    ptx, metadata = kernel.asm["ptx"], kernel.metadata
    if ("wgmma.mma_async" in ptx) != config.wgmma or ("mma.sync" in ptx) == config.wgmma:
        raise Failed(f"Triton did not take the instruction that DISABLE_MMA_V3 asks for: {config}")
    widths = ["64" if kind == "ptr" else "32" for _, kind, _ in ARGUMENTS]
    if re.findall(r"\.param \.[ub](\d+)", ptx) != widths or metadata.global_scratch_size != 0:
        raise Failed(f"Triton {triton.__version__} passes its arguments otherwise than 3.6 does")
    arguments = ", ".join(f'{{ offset = {offset}, type = "{kind}", value = "{value}" }}'
                          for offset, kind, value in ARGUMENTS)
    (folder / "triton.cubin").write_bytes(kernel.asm["cubin"])
    (folder / "triton.toml").write_text(KERNEL_FILE.format(
        config=config, threads=32 * metadata.num_warps, shared=metadata.shared,
        arguments=arguments))
    return folder / "triton.toml"
