"""The Python module on PyTorch's tensors, streams and graphs, against PyTorch's own results."""

import ctypes
import subprocess
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
import wavesmith
from h100_product import Product
from kernels import Failed
from table import Table
from torch.utils.cpp_extension import CUDA_HOME

Load = Callable[..., wavesmith.Kernel]
CALLER = """
#include "ours.h"
int call(void* a, void* b, void* d, CUstream stream) {
  const ours_args args = {.A = a, .B = b, .D = d, .alpha = 1, .m = 512, .n = 512, .k = 512,
                          .stride_A_m = 512, .stride_B_n = 512, .stride_D_m = 512};
  return ours_launch(&args, stream);
}
"""


def open_device() -> str:
    if not torch.cuda.is_available():
        raise Failed("PyTorch finds no GPU")
    torch.manual_seed(0)
    # cuBLAS may otherwise add up the parts of a split sum in 16 bits.
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    return str(torch.cuda.get_device_name())


def normal(*shape: int, dtype: torch.dtype = torch.float16) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def poison(*shape: int, dtype: torch.dtype = torch.float16) -> torch.Tensor:
    return torch.full(shape, torch.nan, dtype=dtype, device="cuda")


def error_share(result: torch.Tensor, expected: torch.Tensor, terms: int) -> float:
    """The largest error as a share of what is allowed, so at most 1 if right. NaN never is.

    A result may be off by a unit in its last place. Each of a sum's normal terms may add a
    truncation in f32 of a total near sqrt(terms), and the epilogue a little more.
    """
    exact = expected.double()
    allowed = torch.finfo(result.dtype).eps * exact.abs() + terms**1.5 * 2**-23 + 1e-5
    return float(((result.double() - exact).abs() / allowed).nan_to_num(1e9, 1e9).max())


def multiply(load: Load, name: str, m: int, n: int, k: int, flags: str = "",
             around: Callable[[Callable[[], None]], None] = lambda call: call()) -> float:
    kernel, dtype = load(name, flags), torch.bfloat16 if "bf16" in name else torch.float16
    a, d = normal(m, k, dtype=dtype), poison(m, n, dtype=dtype)
    b = normal(k, n) if name.endswith("_kn") else normal(n, k, dtype=dtype)
    arguments = {"A": a, "B": b, "C": None, "D": d, "alpha": 1.0, "beta": 0.0}
    if size := kernel.workspace_bytes(**arguments):
        arguments["workspace"] = torch.empty(size, dtype=torch.uint8, device="cuda")
    kernel.load()
    around(partial(kernel, **arguments))
    return error_share(d, torch.mm(a, b if name.endswith("_kn") else b.T), k)


def from_a_thread(call: Callable[[], None]) -> None:
    with ThreadPoolExecutor() as pool:
        pool.submit(call).result()


def from_a_graph(call: Callable[[], None]) -> None:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()
    graph.replay()


def on_a_busy_stream(load: Load) -> float:
    """On any other stream, the kernel would read A before it is written."""
    kernel, stream = load("gemm_f16", ""), torch.cuda.Stream()
    kernel.load()
    late, a, b, d = normal(512, 512), poison(512, 512), normal(512, 512), poison(512, 512)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(50_000_000)
        a.copy_(late)
        kernel(A=a, B=b, C=None, D=d, alpha=1.0, beta=0.0)
    stream.synchronize()
    return error_share(d, torch.mm(late, b.T), 512)


def views_in_place(load: Load) -> float:
    a, b, d = normal(300, 211)[:, 3:203], normal(400, 200)[::2], normal(300, 256)[:, 1:201]
    expected = 0.5 * torch.mm(a.double(), b.double().T) - 2 * d.double()
    load("gemm_f16", "")(A=a, B=b, C=d, D=d, alpha=0.5, beta=-2.0)
    return error_share(d, expected, 200)


def linear_gelu(load: Load) -> float:
    x, w = normal(3, 100, 264, dtype=torch.bfloat16), normal(130, 264, dtype=torch.bfloat16)
    bias = normal(130, dtype=torch.float32)
    z, y = poison(3, 100, 130, dtype=torch.float32), poison(3, 100, 130, dtype=torch.bfloat16)
    load("linear_gelu", "")(X=x, W=w, bias=bias, Z=z, Y=y)
    expected = x.double() @ w.double().T + bias
    return max(error_share(z, expected, 264),
               error_share(y, torch.nn.functional.gelu(expected), 264))


def axpby(load: Load) -> float:
    x, y = normal(33, 1001, dtype=torch.float32), normal(33, 1001, dtype=torch.float32)
    z = poison(33, 1001, dtype=torch.float32)
    load("axpby", "")(X=x, Y=y, Z=z, a=2.0, b=-0.5)
    return error_share(z, 2 * x - 0.5 * y, 0)


def through_the_header(product: Product) -> float:
    """NAME.h, as a C program would call it, while a graph captures the stream."""
    folder = product.compile("gemm_bf16_aligned").parent
    (folder / "call.c").write_text(CALLER)
    include = Path(CUDA_HOME or "/usr/local/cuda") / "include"
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{include}", "call.c", "-l:libcuda.so.1"],
                   cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "a.out"))
    a, b, d = (normal(512, 512, dtype=torch.bfloat16) for _ in range(3))

    def call() -> None:
        addresses = (a.data_ptr(), b.data_ptr(), d.data_ptr(),
                     torch.cuda.current_stream().cuda_stream)
        if status := library.call(*map(ctypes.c_void_p, addresses)):
            raise Failed(f"the launch gave {status}")

    call()
    d.fill_(torch.nan)
    from_a_graph(call)
    return error_share(d, torch.mm(a, b.T), 512)


def module(product: Product, _: Namespace) -> dict[str, Any]:
    device = open_device()
    load = cache(lambda name, flags: wavesmith.Kernel(product.compile(name, flags)))
    ragged = partial(multiply, load, "gemm_f16", 301, 203, 1001)
    cases = {
        "f16, ragged": ragged,
        "f16, B as k by n": partial(multiply, load, "gemm_f16_kn", 1000, 520, 777),
        "f16, aligned": partial(multiply, load, "gemm_f16_aligned", 4096, 4096, 4096),
        "bf16, aligned": partial(multiply, load, "gemm_bf16_aligned", 1040, 2064, 1024),
        "f16, tuned for a long sum": partial(multiply, load, "gemm_f16", 16, 256, 14336,
                                             "--for-size m=16,n=256,k=14336"),
        "views, in place": partial(views_in_place, load),
        "batches with gelu": partial(linear_gelu, load),
        "element-wise": partial(axpby, load),
        "on a busy stream": partial(on_a_busy_stream, load),
        "from a new thread": partial(ragged, around=from_a_thread),
        "from a graph": partial(ragged, around=from_a_graph),
        "tile copies, from a graph": partial(multiply, load, "gemm_f16", 512, 512, 512,
                                             around=from_a_graph),
        "NAME.h, from a graph": partial(through_the_header, product),
    }
    print(f"On {device}, with PyTorch {torch.__version__}; the error as a share of what is allowed")
    table, shares = Table(), {}
    for name, case in cases.items():
        with table.attempt(name):
            try:
                shares[name] = share = case()
            except (wavesmith.Error, RuntimeError) as error:
                raise Failed(str(error)[:300]) from None
            table.row(name, f"{share:.2f}", met=share <= 1)
    return {"ok": all(table.verdicts), "device": device, "error_shares": shares}
