"""Times D = A B^T in f16: our variants and the peers, in turns, on the same tensors."""

import math
import multiprocessing
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from statistics import median
from typing import Any

import torch
import wavesmith
from h100_module import error_share, normal, open_device, poison
from h100_product import Product
from kernels import Failed
from table import Table

#: Each kind of Triton, by whether it may use wgmma.
TRITON = {False: "Triton, DISABLE_MMA_V3=1", True: "Triton"}
#: A sample holds this many operations: about 20 ms, in which the clock settles to the kernel.
SAMPLE_OPERATIONS = 1e13
TUNING_ROUNDS, FINALISTS = 2, 3


@dataclass
class Entrant:
    name: str
    detail: str
    call: Callable[..., object]  # takes A, B and D
    tflops: dict[int, list[float]] = field(default_factory=dict)  # of each round, by size

    def speed(self, size: int) -> float:
        return median(self.tflops[size])


def our_variants(product: Product, variants: list[str], faults: list[str]) -> list[Entrant]:
    entrants = []
    for variant in variants:
        name, _, detail = variant.partition("=")
        kernel, _, flags = detail.strip().partition(" ")
        if not kernel or kernel.startswith("-"):
            kernel, flags = "gemm_f16_aligned", detail
        try:
            file = product.compile(kernel, flags)
        except Failed as failure:
            faults.append(f"{name}: {failure}")
            continue
        unscaled = {"C": None, "alpha": 1.0, "beta": 0.0} if "alpha" in file.read_text() else {}
        entrants.append(Entrant(name, detail, partial(wavesmith.Kernel(file), **unscaled)))
    return entrants


def peers(product: Product, jobs: int) -> list[Entrant]:
    from h100_triton import CONFIGS, compile_config  # so that --no-peers needs no Triton

    # Forked workers start at once. CUDA must not have started yet.
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork")) as pool:
        files = list(pool.map(compile_config, CONFIGS, [product.folder() for _ in CONFIGS]))
    return [*(Entrant(TRITON[config.wgmma], str(config), wavesmith.Kernel(file))
              for config, file in zip(CONFIGS, files, strict=True)),
            Entrant("cuBLAS", "torch.mm", lambda A, B, D: torch.mm(A, B.T, out=D))]


def verified(entrants: list[Entrant], tensors: dict[str, torch.Tensor],
             faults: list[str]) -> list[Entrant]:
    expected, right = torch.mm(tensors["A"].double(), tensors["B"].double().T), []
    for entrant in entrants:
        where = f"{entrant.name} ({entrant.detail}) at {len(expected)}"
        tensors["D"].fill_(torch.nan)
        try:
            entrant.call(**tensors)
            share = error_share(tensors["D"], expected, len(expected))
        except wavesmith.Error as error:
            faults.append(f"{where}: {error}")
            continue
        except RuntimeError as error:  # after which the context is lost
            raise Failed(f"{where}: {error}") from None
        if share <= 1:
            right.append(entrant)
        else:
            faults.append(f"{where} is wrong, by {share:.3g} times what is allowed")
    return right


def race(entrants: list[Entrant], tensors: dict[str, torch.Tensor], rounds: int) -> None:
    size = len(tensors["D"])
    calls = min(math.ceil(SAMPLE_OPERATIONS / (2 * size**3)), 200)
    samples = []
    for number in range(rounds):
        # Back and forth, so that a clock that drifts favours no one.
        for entrant in entrants[::-1] if number % 2 else entrants:
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            # The first calls run at the clock that the entrant before has left.
            for _ in range(1 + calls // 2):
                entrant.call(**tensors)
            start.record()
            for _ in range(calls):
                entrant.call(**tensors)
            stop.record()
            samples.append((entrant, start, stop))
    torch.cuda.synchronize()
    for entrant in entrants:
        entrant.tflops[size] = [calls * 2 * size**3 / start.elapsed_time(stop) / 1e9
                                for timed, start, stop in samples if timed is entrant]


def fastest(entrants: list[Entrant], size: int, count: int) -> list[Entrant]:
    """So many of each name."""
    ranked = sorted(entrants, key=lambda entrant: -entrant.speed(size))
    return [entrant for name in dict.fromkeys(entrant.name for entrant in entrants)
            for entrant in [each for each in ranked if each.name == name][:count]]


def measure(entrants: list[Entrant], size: int, rounds: int, faults: list[str]) -> list[Entrant]:
    tensors = {"A": normal(size, size), "B": normal(size, size), "D": poison(size, size)}
    right = verified(entrants, tensors, faults)
    race(right, tensors, TUNING_ROUNDS)  # which also warms the device up
    finalists = fastest(right, size, FINALISTS)
    race(finalists, tensors, rounds)
    return verified(fastest(finalists, size, 1), tensors, faults)


def print_size(size: int, winners: list[Entrant]) -> None:
    table = Table()
    limited = [entrant.speed(size) for entrant in winners if entrant.name == TRITON[False]]
    table.row(f"{size} cubed", "TFLOP/s", "least", "most", *(["vs limited"] if limited else []))
    for entrant in winners:
        speed, rounds = entrant.speed(size), entrant.tflops[size]
        table.row(entrant.name, *(f"{value:.1f}" for value in (speed, min(rounds), max(rounds))),
                  *(f"{speed / other:.3f}" for other in limited),
                  note=entrant.detail if entrant.name in TRITON.values() else "")


def gemm(product: Product, flags: Namespace) -> dict[str, Any]:
    variants = flags.ours or ["wavesmith="]
    names = [variant.partition("=")[0] for variant in variants] + [*TRITON.values(), "cuBLAS"]
    if len(set(names)) != len(names) or any(size % 128 for size in flags.sizes):
        raise Failed("each of --ours needs a name of its own, and --sizes multiples of 128")
    faults: list[str] = []
    entrants = our_variants(product, variants, faults)
    entrants += [] if flags.no_peers else peers(product, flags.jobs)
    device = open_device()
    winners = {size: measure(entrants, size, flags.rounds, faults) for size in flags.sizes}
    for fault in faults:
        print("FAILED", fault[:400])
    print(f"On {device}, with PyTorch {torch.__version__}: the median of {flags.rounds} rounds")
    for size, best in winners.items():
        print_size(size, best)
    return {"ok": not faults, "device": device, "torch": str(torch.__version__), "faults": faults,
            "tflops": {size: {entrant.name: entrant.speed(size) for entrant in best}
                       for size, best in winners.items()},
            "rounds": [{"name": entrant.name, "detail": entrant.detail, "tflops": entrant.tflops}
                       for entrant in entrants]}
