"""Fits a typed formula to the layouts and sizes of a call, so that few kernels serve many calls."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from .arrays import View
from .errors import ArgumentError
from .layout import Views, ceil_div, shape_of
from .signature import Signature, Tensor
from .source import Source, Typed

ALIGN = 16
#: So many values of a contiguous size get kernels of their own.
_MOST_FIXED = 4
_LARGEST_TUNED = 4096

#: The axes of an array in the kernel's order. None is a new one of size 1.
Order = tuple[int | None, ...]


class Tuned(NamedTuple):
    source: Source
    for_size: str
    views: Views  #: in the kernel's order
    sizes: dict[str, int]


def _order_of(tensor: Tensor, view: View) -> Order | None:
    """A kernel's last axis is contiguous. None if it is so already."""
    rank, strides = len(tensor.indices), view.strides
    if rank == 0 or tensor.bits < 8 or strides[-1] == 1 or view.shape[-1] <= 1 or 0 in view.shape:
        return None
    last = next((axis for axis in range(rank) if strides[axis] == 1 < view.shape[axis]), None)
    return (*(axis for axis in range(rank) if axis != last), last)


def _reordered(text: str, orders: Mapping[str, Order], filler: str) -> str:
    """With the subscripts of each of those arrays in its order."""
    frames: list[tuple[str, list[str]]] = [("", [""])]  # what is open, and its items so far
    word = ""
    for token in re.findall(r"\w+|\s+|.", re.sub(r"#.*", "", text), re.DOTALL):
        if token in "[(":
            frames.append((word if token == "[" else "", [""]))
        elif token == ",":
            frames[-1][1].append("")
        elif token in "])":
            name, items = frames.pop()
            if order := orders.get(name):
                items = [filler if axis is None else items[axis] for axis in order]
            frames[-1][1][-1] += "[("["])".index(token)] + ",".join(items) + token
        else:
            frames[-1][1][-1] += token
        word = word if token.isspace() else token
    return ",".join(frames[0][1])


def _in_memory_order(typed: Typed, views: Views) -> tuple[Source, Views]:
    orders, types, turned = {}, dict(typed.source.types), dict(views)
    for tensor in typed.signature.tensors:
        name, view = tensor.name, views.get(tensor.name)
        if view is None or (order := _order_of(tensor, view)) is None:
            continue
        if order[-1] is None and "[" not in types[name]:
            types[name] += f"[{','.join(map(str, tensor.indices))}]"
        kind, bracket, shape = types[name].partition("[")
        types[name] = kind + _reordered("_" + bracket + shape, {"_": order}, "1")[1:]
        orders[name] = order
        turned[name] = view._replace(
            shape=tuple(1 if axis is None else view.shape[axis] for axis in order),
            strides=tuple(1 if axis is None else view.strides[axis] for axis in order),
        )
    compute = _reordered(typed.source.compute, orders, "0") if orders else typed.source.compute
    return replace(typed.source, compute=compute, types=types), turned


def _has_aligned_rows(tensor: Tensor, view: View | None, sizes: Mapping[str, int]) -> bool:
    """Without a view, it will be dense."""
    item = max(tensor.bits // 8, 1)
    if view is None:
        return len(tensor.indices) < 2 or shape_of(tensor, sizes)[-1] * item % ALIGN == 0
    return all(
        size <= 1 or stride * item % ALIGN == 0
        for size, stride in zip(view.shape[:-1], view.strides, strict=False)
    )


def _assumptions(
    source: Source,
    signature: Signature,
    views: Views,
    sizes: Mapping[str, int],
    addresses: Mapping[str, int],
) -> dict[str, Any]:
    align = {tensor.name: tensor.align for tensor in signature.tensors if tensor.align > 1}
    for tensor in signature.tensors:
        if (
            addresses.get(tensor.name, 0) % ALIGN == 0
            and tensor.indices
            and _has_aligned_rows(tensor, views.get(tensor.name), sizes)
        ):
            align[tensor.name] = max(tensor.align, ALIGN)
    return source.assume | {"align": align}


def _nearest_power_of_4(size: int) -> int:
    tuned = 1
    while 2 * tuned < size and tuned < _LARGEST_TUNED:
        tuned *= 4
    return tuned


class Tuner:
    """Sizes along which tensors are contiguous seldom change, and gain most from being fixed. The
    others share a kernel with all sizes near the same power of 4."""

    def __init__(self) -> None:
        self._fixed: dict[str, set[int]] = {}

    def _may_fix(self, name: str, size: int) -> bool:
        known = self._fixed.setdefault(name, set())
        if len(known) < _MOST_FIXED and 0 < size < 2**31:
            known.add(size)
        return size in known

    def tune(self, typed: Typed, views: Views, addresses: Mapping[str, int]) -> Tuned:
        for name, view in views.items():
            if any(
                stride < 0 < size - 1
                for size, stride in zip(view.shape, view.strides, strict=False)
            ):
                raise ArgumentError(f"{name} has a negative stride; pass a copy of it")
        source, views = _in_memory_order(typed, views)
        signature = source.signature()
        known = {
            name: ceil_div(typed.sizes[size], divisor)
            for name, (size, divisor) in typed.signature.extents.items()
        } | signature.fixed
        sizes = {name: known[name] for name in signature.sizes}
        inner = {tensor.indices[-1].name for tensor in signature.tensors if len(tensor.indices) > 1}
        fixed, for_size = dict(source.sizes), []
        for name, size in sizes.items():
            if name in signature.fixed:
                continue
            if name in inner and size % signature.sizes[name] == 0 and self._may_fix(name, size):
                fixed[name] = size
            else:
                # Rows that are not aligned should be expected as such.
                for_size.append(
                    f"{name}={_nearest_power_of_4(size) + (name in inner and size % 8 != 0)}"
                )
        assume = _assumptions(source, signature, views, sizes, addresses)
        return Tuned(replace(source, sizes=fixed, assume=assume), ",".join(for_size), views, sizes)
