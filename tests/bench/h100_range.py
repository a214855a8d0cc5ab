"""One kernel for a range of m, beside one tuned for each m, an untuned one and cuBLAS."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import torch
import wavesmith
from h100_module import error_share, normal, open_device, poison
from h100_product import Formula, Product
from table import Table

PRODUCT = Formula("D[m,n] = sum(A[m,k] * B[n,k])", "f16: A B D")
N, K = 10240, 8192  # B is over three times the L2
ROWS = (1, 16, 48, 100, 256, 700, 2048, 5000, 16384)
CALLS, ROUNDS = 4, 7


def bound(kernel: wavesmith.Kernel, arguments: dict[str, Any]) -> Callable[[], object]:
    size = kernel.workspace_bytes(**arguments)
    room = {"workspace": torch.empty(size, dtype=torch.uint8, device="cuda")} if size else {}
    return partial(kernel, **arguments, **room)


def rotated(names: list[str], turn: int) -> list[str]:
    """Whoever runs first finds the card coolest."""
    return names[turn % len(names):] + names[:turn % len(names)]


def microseconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Of replayed graphs, in turns, so that no launcher's own time counts."""
    graphs = {name: torch.cuda.CUDAGraph() for name in calls}
    for name, call in calls.items():
        with torch.cuda.graph(graphs[name]):
            for _ in range(CALLS):
                call()
    times: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(ROUNDS):
        for name in rotated(list(calls), turn):
            graph = graphs[name]
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            graph.replay()
            start.record()
            graph.replay()
            stop.record()
            torch.cuda.synchronize()
            times[name].append(1000 * start.elapsed_time(stop) / CALLS)
    return {name: median(rounds) for name, rounds in times.items()}


def sizes(product: Product, _: Namespace) -> dict[str, Any]:
    def load(flags: str) -> wavesmith.Kernel:
        return wavesmith.Kernel(product.compile(PRODUCT, flags))

    device, table, b = open_device(), Table(), normal(N, K)
    whole_range = f"--for-size m=1..{ROWS[-1]},n={N},k={K}"
    kernels = {"range": load(whole_range), "untuned": load(""),
               "invariant": load(f"{whole_range} --invariant m")}
    all_rows, first_rows, times, is_right = normal(ROWS[-1], K), [], {}, True
    table.section(f"Microseconds on {device}, n={N}, k={K}", "range within 1.15 of tuned",
                  *kernels, "tuned", "cuBLAS")
    for m in ROWS:
        a, d = all_rows[:m], poison(m, N)
        kernels["tuned"] = load(f"--for-size m={m},n={N},k={K}")
        calls = {name: bound(kernel, {"A": a, "B": b, "D": d}) for name, kernel in kernels.items()}
        calls["cuBLAS"] = partial(torch.mm, a, b.T, out=d)
        expected = torch.mm(a.double(), b.double().T)
        for name, call in calls.items():
            d.fill_(torch.nan)
            call()
            is_right &= error_share(d, expected, K) <= 1
            first_rows += [d[0].clone()] if name == "invariant" else []
        times[m] = microseconds(calls)
        table.row(f"m={m}", *(f"{time:.1f}" for time in times[m].values()),
                  met=times[m]["range"] <= 1.15 * times[m]["tuned"])
    is_invariant = all(torch.equal(row, first_rows[0]) for row in first_rows)
    return {"ok": is_right and is_invariant, "device": device, "microseconds": times}
