"""jit on the device: what a call and a compile cost the host, and a whole layer's speed."""

import multiprocessing
import os
import runpy
import time
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
import wavesmith
from h100_module import from_a_graph, open_device
from h100_product import Product
from h100_range import microseconds, rotated
from kernels import ROOT
from table import Table

RMSNORM = "Y[m,k] = X[m,k] * W[k] * rsqrt(mean(k: X[m,k]^2) + eps)"
CACHES = "WAVESMITH_CACHE", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"
Calls = dict[str, Callable[[], object]]


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


def seconds(call: Callable[[], object], count: int = 1, waits: bool = True) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        call()
    if waits:
        torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def in_turns(calls: Calls, count: int, waits: bool) -> dict[str, float]:
    """In microseconds."""
    rounds = [
        {name: seconds(calls[name], count, waits) for name in rotated(list(calls), turn)}
        for turn in range(9)
    ]
    return {name: 1e6 * median(times[name] for times in rounds) for name in calls}


def first_calls(table: Table, calls: Calls) -> None:
    table.section(
        "Seconds of a formula's first call", "under 0.3 without the driver", "ours", "driver"
    )
    load, loads = wavesmith.CudaDriver.load, []

    def timed_load(*arguments: Any) -> list[int]:
        start = time.perf_counter()
        functions = load(*arguments)
        loads.append(time.perf_counter() - start)
        return functions

    wavesmith.CudaDriver.load = timed_load  # type: ignore[method-assign, assignment]
    for name, call in calls.items():
        ours = seconds(call) - loads[-1]
        table.row(name, f"{ours:.2f}", f"{loads[-1]:.2f}", met=ours < 0.3)


def host_costs(table: Table) -> None:
    x, w = normal(256, 256), normal(256, 256)
    product, norm = wavesmith.jit("Y[m,n] = sum(X[m,k] * W[n,k])"), wavesmith.jit(RMSNORM)
    row, turned = w[0], w.T
    calls: Calls = {
        "rmsnorm": lambda: norm(X=x, W=row, eps=1e-5),
        "product": lambda: product(X=x, W=w),
        "einsum": lambda: wavesmith.einsum("ik,kj->ij", x, w),
    }
    first_calls(table, calls)
    times = in_turns(calls | {"torch.mm": lambda: torch.mm(x, turned)}, 300, waits=False)
    table.section(
        "Microseconds of the host for a later call", "at most torch.mm's", "ours", "torch.mm"
    )
    for name in calls:
        table.row(
            name,
            f"{times[name]:.1f}",
            f"{times['torch.mm']:.1f}",
            met=times[name] <= times["torch.mm"],
        )


def traced_and_captured() -> bool:
    norm, x, w, results = wavesmith.jit(RMSNORM), normal(70, 512), normal(512), []
    expected = torch.nn.functional.rms_norm(x, [512], w, 1e-5)
    traced = torch.compile(lambda x: norm(X=x, W=w, eps=1e-5), fullgraph=True)
    results.append(traced(x))
    from_a_graph(lambda: results.append(traced(x)))
    late, stream = torch.zeros_like(x), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(50_000_000)
        results.append(norm(X=late.copy_(x), W=w, eps=1e-5))
    torch.cuda.synchronize()
    return all(torch.allclose(each, expected, rtol=0.02, atol=1e-3) for each in results)


def layer_case() -> tuple[dict[str, Any], Any, dict[str, Any], dict[str, Any]]:
    example = runpy.run_path(str(ROOT / "python/examples/llama_layer.py"))
    layers = {
        "ours": example["from_formulas"],
        "torch.compile": torch.compile(example["in_pytorch"], dynamic=False, fullgraph=True),
    }
    return example, *example["random_case"](example["Sizes"](), "cuda"), layers


def empty_caches(folder: Path) -> None:
    for cache in CACHES:
        os.environ[cache] = str(folder / cache)


def seconds_to_be_ready(folder: Path, side: str, phase: str) -> float:
    """To the end of the first result, in a process that has only made the tensors."""
    empty_caches(folder)
    _, weights, steps, layers = layer_case()
    call = partial(layers[side], weights, steps[phase])
    return (seconds(partial(wavesmith.warm_up, call)) if side == "ours" else 0) + seconds(call)


def in_new_process(*arguments: Any) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(seconds_to_be_ready, *arguments).result()


def layer(product: Product, table: Table) -> bool:
    example, weights, steps, layers = layer_case()
    table.section("A layer of Llama-3-8B", "as fast, and ready ten times sooner", *layers)
    is_right = True
    for name, step in steps.items():
        calls: Calls = {side: partial(each, weights, step) for side, each in layers.items()}
        ready = [in_new_process(product.folder(), side, name) for side in layers]
        for call in calls.values():
            call()
        table.row(
            f"{name}, seconds to be ready",
            *(f"{x:.2f}" for x in ready),
            met=10 * ready[0] <= ready[1],
        )
        for way, times in [
            ("called", in_turns(calls, 10, waits=True)),
            ("replayed", microseconds(calls)),
        ]:
            table.row(
                f"{name}, us {way}",
                *(f"{times[side]:.0f}" for side in layers),
                met=times["ours"] <= times["torch.compile"],
            )
        ours, theirs = example["errors"](weights, step)
        is_right &= ours <= 1.25 * theirs
        table.row(f"{name}, error", f"{ours:.4f}", f"{theirs:.4f}", met=ours <= 1.25 * theirs)
    return is_right


def jit(product: Product, _: Namespace) -> dict[str, Any]:
    empty_caches(product.folder())
    device, table = open_device(), Table()
    torch.mm(normal(8, 8), normal(8, 8))
    host_costs(table)
    is_right = layer(product, table)
    table.row("traced, captured, on a stream", met=(are_right := traced_and_captured()))
    return {"ok": is_right and are_right, "device": device}
