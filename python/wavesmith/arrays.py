"""Other libraries' arrays: how they lie in memory, and how to make more of their kind."""

import functools
import importlib
import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _native
from .errors import ArgumentError

#: The number of a GPU, CPU, or None if an array does not say.
Device = int | None
CPU = -1

_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 6: "bool"}
_DLPACK_FLOATS = {10: "e4m3", 11: "e4m3fnuz", 12: "e5m2", 13: "e5m2fnuz", 14: "e8m0"}
_DLPACK_HOSTS, _DLPACK_GPUS = (1, 3, 11), (2, 10, 13)

#: The names that libraries share. Other types lie in bytes.
_DTYPES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "i64": "int64",
    "i32": "int32",
    "i8": "int8",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2fnuz": "float8_e5m2fnuz",
}
_AS_BYTES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["e8m0", "e2m3", "e3m2"], ("uint8",)),
    **dict.fromkeys(["u4", "i4"], ("uint8", "int8")),
    "e2m1": ("float4_e2m1fn_x2", "uint8"),
    "u8": ("bool", "bool8"),
}
_WHOLE_BYTES = {*_DTYPES, "u8", "e8m0"}


class View(NamedTuple):
    """All about an array but its address. Strides count its items."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: Any
    device: Device


def device_of(name: str, device: Any) -> Device:
    """PyTorch calls AMD's GPUs "cuda" too."""
    if device is None or isinstance(device, int):
        return device
    kind, _, number = str(device).partition(":")
    if kind == "cpu":
        return CPU
    if kind not in ("cuda", "hip") or not (number or "0").isdecimal():
        raise ArgumentError(f"{name} is on the device '{device}', not on a GPU")
    return int(number) if number else None


def place_name(device: Device) -> str:
    return "the CPU" if device == CPU else f"device {device}"


def _in_items(name: str, array: Any) -> tuple[int, ...]:
    """Beside an item size, strides count bytes, as NumPy's do."""
    item = getattr(array, "itemsize", 1)
    if any(stride % item for stride in array.strides):
        raise ArgumentError(f"the strides of {name} are not whole elements")
    return tuple(stride // item for stride in array.strides)


def _from_numpy(name: str, array: Any, is_written: bool) -> tuple[int, View]:
    address, is_read_only = array.__array_interface__["data"]
    if is_written and is_read_only:
        raise ArgumentError(f"the output {name} is read-only")
    if not array.dtype.isnative:
        raise ArgumentError(f"the bytes of {name} are not in this machine's order")
    return address, View(array.shape, _in_items(name, array), array.dtype.name, CPU)


def _from_dlpack(name: str, array: Any, is_written: bool) -> tuple[int, View]:
    address, shape, strides, (code, bits, lanes), kind, number = _native.dlpack(array, is_written)
    if kind not in _DLPACK_HOSTS + _DLPACK_GPUS or lanes != 1:
        raise ArgumentError(f"{name} is on an unknown kind of device, or holds vectors")
    dtype = _DLPACK_FLOATS.get(code) or f"{_DLPACK_KINDS.get(code, 'unknown')}{bits}"
    return address, View((*shape,), (*strides,), dtype, number if kind in _DLPACK_GPUS else CPU)


def view_of(name: str, array: Any, is_written: bool = False) -> tuple[int, View]:
    """Its address, and the rest."""
    try:
        if hasattr(array, "data_ptr"):
            strides = tuple(array.stride()) if hasattr(array, "stride") else _in_items(name, array)
            device = device_of(name, getattr(array, "device", None))
            view = View(tuple(array.shape), strides, getattr(array, "dtype", None), device)
            return operator.index(array.data_ptr()), view
        if hasattr(array, "__array_interface__") and hasattr(array, "strides"):
            return _from_numpy(name, array, is_written)
        if hasattr(array, "__dlpack__"):
            return _from_dlpack(name, array, is_written)
    except (AttributeError, TypeError):
        pass
    except RuntimeError as error:
        raise ArgumentError(f"{name} has no plain memory that a kernel can use: {error}") from None
    raise ArgumentError(
        f"{name} must be a tensor with data_ptr(), shape and strides, or have __dlpack__, "
        f"unlike this {type(array).__name__}"
    )


@functools.cache
def _type_named(word: str) -> str | None:
    if word in ("bool", "bool8", "float4_e2m1fn_x2"):
        return "u8" if word.startswith("bool") else "e2m1"
    try:
        # Libraries' own types of under 8 bits take a byte for each element.
        return name if (name := _native.plain_type_name(word)) in _WHOLE_BYTES else None
    except _native.Refusal:  # It could mean several types.
        return None


def type_of(dtype: Any) -> str | None:
    return _type_named(str(dtype).rpartition(".")[2])


def holds(dtype: Any, type_: str) -> bool:
    return type_of(dtype) == type_ or str(dtype).rpartition(".")[2] in _AS_BYTES.get(type_, ())


def is_torch(array: Any) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def maker(like: Any, type_: str, zeroed: bool) -> Callable[..., Any]:
    """Given a shape, it makes an array of the same library and device as `like`."""
    if is_torch(like):
        library = sys.modules["torch"]
    elif hasattr(like, "__array_namespace__"):
        library = like.__array_namespace__()
    else:
        library = sys.modules[type(like).__module__.partition(".")[0]]
    name = _DTYPES.get(type_, "uint8")
    try:
        dtype = getattr(library, name, None) or getattr(importlib.import_module("ml_dtypes"), name)
        make = library.zeros if zeroed else library.empty
    except (AttributeError, ImportError):
        raise ArgumentError(
            f"{library.__name__} cannot make an array of {name}; pass the outputs, "
            "and for NumPy install ml_dtypes"
        ) from None
    # CuPy makes its arrays on the current device.
    has_device = hasattr(like, "device") and library.__name__ != "cupy"
    return functools.partial(make, dtype=dtype, **({"device": like.device} if has_device else {}))
