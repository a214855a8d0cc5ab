"""The bandwidth of kernels that reduce along rows, as a share of a device copy's."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

import torch
import wavesmith
from h100_module import error_share, normal, open_device, poison
from h100_product import Product
from table import Table
from torch.nn import functional

ROWS, LENGTH = 16384, 8192
ROUNDS, CALLS = 9, 20
TARGET = 0.9

Tensors = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Layer:
    name: str
    dtype: torch.dtype
    matrices: str
    vectors: str
    outputs: str
    in_pytorch: Callable[[Tensors], torch.Tensor]  # gives Y

    def tensors(self) -> Tensors:
        return {**{name: normal(ROWS, LENGTH, dtype=self.dtype) for name in self.matrices},
                **{name: normal(LENGTH, dtype=self.dtype) for name in self.vectors},
                **{name: poison(ROWS, LENGTH, dtype=self.dtype) for name in self.outputs}}


LAYERS = [
    Layer("add_rmsnorm", torch.bfloat16, "XR", "W", "HY",
          lambda t: functional.rms_norm(t["X"] + t["R"], [LENGTH], t["W"], 1e-5)),
    Layer("layernorm", torch.float32, "X", "GB", "Y",
          lambda t: functional.layer_norm(t["X"], [LENGTH], t["G"], t["B"])),
    Layer("softmax", torch.bfloat16, "X", "", "Y", lambda t: functional.softmax(t["X"], -1)),
]


def seconds_of(calls: list[Callable[[], object]]) -> list[float]:
    """The median of each. They take turns, so that a clock that drifts favours none."""
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, own in zip(calls, samples, strict=True):
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            for number in range(2 * CALLS):
                if number == CALLS:
                    start.record()
                call()
            stop.record()
            stop.synchronize()
            own.append(start.elapsed_time(stop) / 1e3 / CALLS)
    return [median(own) for own in samples]


def measure(product: Product, layer: Layer, table: Table) -> dict[str, float]:
    tensors = layer.tensors()
    expected = layer.in_pytorch({name: tensor.double() for name, tensor in tensors.items()})
    ours = []
    is_right = True
    for flags in ("", f"--for-size m={ROWS},k={LENGTH}"):
        kernel = wavesmith.Kernel(product.compile(layer.name, flags))
        ours.append(partial(kernel, **tensors))
        tensors["Y"].fill_(torch.nan)
        ours[-1]()
        is_right &= error_share(tensors["Y"], expected, 0) <= 1
    copy, *others = seconds_of([partial(tensors["Y"].copy_, tensors["X"]), *ours,
                                partial(layer.in_pytorch, tensors)])
    copy_rate = 2 * tensors["X"].nbytes / copy
    moved = sum(tensor.nbytes for tensor in tensors.values())
    default, tuned, pytorch = (moved / seconds / copy_rate for seconds in others)
    table.row(layer.name, f"{copy_rate / 1e12:.2f}", f"{default:.1%}", f"{tuned:.1%}",
              f"{pytorch:.1%}", met=is_right and min(default, tuned) >= TARGET,
              note="" if is_right else "WRONG")
    return {"copy_bytes_per_second": copy_rate, "default": default, "tuned": tuned,
            "pytorch": pytorch}


def rows(product: Product, _: Namespace) -> dict[str, Any]:
    device, table = open_device(), Table()
    table.section(f"Measured on {device} at {ROWS} x {LENGTH}, with PyTorch {torch.__version__}",
                  f"{TARGET:.0%} of a copy's bandwidth", "copy, TB/s", "default", "--for-size",
                  "PyTorch")
    shares = {layer.name: measure(product, layer, table) for layer in LAYERS}
    return {"ok": all(table.verdicts), "device": device, "shares": shares}
