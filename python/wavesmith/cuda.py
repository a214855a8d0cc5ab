"""NVIDIA's GPUs, through the driver API, in the primary contexts that PyTorch uses too."""

import ctypes
import functools
import os
import re
import threading
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_uint64, c_void_p
from typing import Any

from .driver import Dispatch, TensorMap, packed_arguments
from .errors import DriverError

_END_MARK = 0  # CU_LAUNCH_PARAM_END
_ERROR_LOG, _ERROR_LOG_BYTES = 5, 6  # CU_JIT_ERROR_LOG_BUFFER, and its _SIZE_BYTES
_MAX_DYNAMIC_SHARED_BYTES = 8  # CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
_EM_CUDA = 190
_MAP_BYTES, _MAP_ALIGN = 128, 64
_SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}
_L2_PROMOTION_256 = 3

_PARAMETERS: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuGetErrorName": [c_int, POINTER(c_char_p)],
    "cuDeviceGet": [POINTER(c_int), c_int],
    "cuDevicePrimaryCtxRetain": [POINTER(c_void_p), c_int],
    "cuCtxGetCurrent": [POINTER(c_void_p)],
    "cuCtxGetDevice": [POINTER(c_int)],
    "cuCtxPushCurrent_v2": [c_void_p],
    "cuCtxPopCurrent_v2": [POINTER(c_void_p)],
    "cuModuleLoadDataEx": [POINTER(c_void_p), c_char_p, c_uint, POINTER(c_int), POINTER(c_void_p)],
    "cuModuleGetFunction": [POINTER(c_void_p), c_void_p, c_char_p],
    "cuModuleUnload": [c_void_p],
    "cuFuncSetAttribute": [c_void_p, c_int, c_int],
    "cuLaunchKernel": [c_void_p, *[c_uint] * 7, *[c_void_p] * 3],
}


def is_cuda_code(code: bytes) -> bool:
    """Whether it is a cubin or PTX."""
    if code.startswith(b"\x7fELF"):
        return int.from_bytes(code[18:20], "little") == _EM_CUDA
    return re.search(rb"\.target\s+sm_", code) is not None


class CudaDriver:
    def __init__(self, library: str | os.PathLike[str] = "libcuda.so.1") -> None:
        try:
            self._cuda = ctypes.CDLL(os.fspath(library))
            for name, parameters in _PARAMETERS.items():
                getattr(self._cuda, name).argtypes = parameters
        except (OSError, AttributeError) as error:
            raise DriverError(f"CUDA's driver cannot be loaded: {error}") from None
        if status := self._cuda.cuInit(0):
            raise DriverError(
                f"CUDA finds no NVIDIA GPU ({self._error_name(status)}); "
                "`wavesmith run` can interpret the kernel"
            )
        self._contexts: dict[int, int] = {}
        self._shared_limits: dict[int, int] = {}
        self._lock = threading.Lock()
        self._encoded = functools.lru_cache(maxsize=1024)(self._encode)

    def _error_name(self, status: int) -> str:
        name = c_char_p()
        self._cuda.cuGetErrorName(status, byref(name))
        return name.value.decode() if name.value else f"error {status}"

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._cuda, name)(*arguments):
            raise DriverError(f"{name} gave {self._error_name(status)}")

    def max_grid(self, workgroup: tuple[int, ...]) -> tuple[int, ...]:
        return 2**31 - 1, 65535, 65535

    def current_device(self) -> int:
        """A thread that has no context yet is on device 0, as it is for PyTorch."""
        context, device = c_void_p(), c_int()
        self._call("cuCtxGetCurrent", byref(context))
        if context.value:
            self._call("cuCtxGetDevice", byref(device))
        return device.value

    def _primary_context(self, number: int) -> int:
        if number not in self._contexts:
            device, context = c_int(), c_void_p()
            if status := self._cuda.cuDeviceGet(byref(device), number):
                raise DriverError(f"there is no device {number} ({self._error_name(status)})")
            self._call("cuDevicePrimaryCtxRetain", byref(context), device)
            self._contexts[number] = context.value or 0
        return self._contexts[number]

    def on_device(self, device: int | None, action: Callable[[int], object]) -> None:
        number = self.current_device() if device is None else device
        self._call("cuCtxPushCurrent_v2", self._primary_context(number))
        try:
            action(number)
        finally:
            self._cuda.cuCtxPopCurrent_v2(byref(c_void_p()))

    def load(self, code: bytes, symbols: list[str]) -> list[int]:
        module, log = c_void_p(), ctypes.create_string_buffer(16384)
        options = (c_int * 2)(_ERROR_LOG, _ERROR_LOG_BYTES)
        values = (c_void_p * 2)(ctypes.addressof(log), len(log) - 1)
        # PTX must end in a zero, which follows the contents of every bytes object.
        if status := self._cuda.cuModuleLoadDataEx(byref(module), code, 2, options, values):
            details = log.value.decode(errors="replace")
            raise DriverError(
                f"cuModuleLoadDataEx gave {self._error_name(status)}\n{details}".rstrip()
            )
        functions = []
        for symbol in symbols:
            function = c_void_p()
            if status := self._cuda.cuModuleGetFunction(byref(function), module, symbol.encode()):
                self._cuda.cuModuleUnload(module)
                raise DriverError(f"cuModuleGetFunction({symbol}) gave {self._error_name(status)}")
            functions.append(function.value or 0)
        return functions

    def _allow_shared_memory(self, function: int, size: int) -> None:
        """The limit only rises, since another thread may be about to launch with more."""
        with self._lock:
            if size <= self._shared_limits.get(function, 0):
                return
            if size >= 2**31 or self._cuda.cuFuncSetAttribute(
                function, _MAX_DYNAMIC_SHARED_BYTES, size
            ):
                raise DriverError(f"the device does not give a block {size} bytes of shared memory")
            self._shared_limits[function] = size

    def _encode(self, tensor: TensorMap) -> bytes:
        """The driver only fills in a structure, so this is safe while a graph is captured."""
        room, rank = ctypes.create_string_buffer(_MAP_BYTES + _MAP_ALIGN), len(tensor.sizes)
        start = -ctypes.addressof(room) % _MAP_ALIGN
        self._call(
            "cuTensorMapEncodeTiled", byref(room, start), tensor.element_bytes // 2, rank,
            c_void_p(tensor.base), (c_uint64 * rank)(*tensor.sizes),
            (c_uint64 * rank)(*tensor.strides), (c_uint * rank)(*tensor.box),
            (c_uint * rank)(*[1] * rank), 0, _SWIZZLES[tensor.swizzle_bytes], _L2_PROMOTION_256, 0,
        )
        return room.raw[start : start + _MAP_BYTES]

    def launch(self, function: int, dispatch: Dispatch, stream: int) -> None:
        grid, workgroup, lds_bytes, arguments, maps = dispatch
        for tensor in maps:
            arguments = arguments.ljust(tensor.offset, b"\0") + self._encoded(tensor)
        self._allow_shared_memory(function, lds_bytes)
        # With maps they are one parameter, and only the driver knows how much padding precedes it.
        whole = byref(c_char_p(arguments)) if maps else None
        extra = byref(packed_arguments(arguments, _END_MARK)) if arguments and not maps else None
        self._call("cuLaunchKernel", function, *grid, *workgroup, lds_bytes, stream, whole, extra)
