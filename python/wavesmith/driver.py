"""The GPU's runtime: what a kernel needs of it, whoever the vendor is."""

import ctypes
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_size_t, c_void_p
from typing import NamedTuple, Protocol


class TensorMap(NamedTuple):
    """What the driver must encode at an offset in the arguments; the contiguous axis is first."""

    offset: int
    element_bytes: int
    swizzle_bytes: int
    box: tuple[int, ...]
    base: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]


class Dispatch(NamedTuple):
    """One launch, with its arguments as the kernel will see them."""

    grid: tuple[int, ...]
    workgroup: tuple[int, ...]
    lds_bytes: int
    arguments: bytes
    tensor_maps: tuple[TensorMap, ...] = ()


class Driver(Protocol):
    def max_grid(self, workgroup: tuple[int, ...]) -> tuple[int, ...]:
        """The most workgroups of that size along each axis."""

    def current_device(self) -> int: ...

    def on_device(self, device: int | None, action: Callable[[int], object]) -> None:
        """Makes the device current for as long as the action runs. None is the current one."""

    def load(self, code: bytes, symbols: list[str]) -> list[int]:
        """Loads the code on the current device, for good, and gives each symbol's function."""

    def launch(self, function: int, dispatch: Dispatch, stream: int) -> None: ...


class _Extra(ctypes.Structure):
    """HIP and CUDA both mark the buffer with 1 and its size with 2, but differ on the end."""

    _fields_ = [
        ("buffer_mark", c_void_p),
        ("buffer", c_char_p),
        ("size_mark", c_void_p),
        ("size", POINTER(c_size_t)),
        ("end_mark", c_void_p),
    ]


def packed_arguments(arguments: bytes, end_mark: int) -> ctypes.Structure:
    """A launch's `extra`, which gives all of its arguments as one block."""
    return _Extra(1, arguments, 2, ctypes.pointer(c_size_t(len(arguments))), end_mark)
