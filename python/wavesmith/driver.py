"""The GPU's runtime: what a kernel needs of it, whoever the vendor is."""

import ctypes
from collections.abc import Callable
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


def addresses(library: ctypes.CDLL, **names: str) -> dict[str, int]:
    """Of those functions that the library has."""
    return {
        role: ctypes.cast(getattr(library, name), ctypes.c_void_p).value or 0
        for role, name in names.items()
        if hasattr(library, name)
    }
