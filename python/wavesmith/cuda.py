"""NVIDIA's GPUs, through the driver API, in the primary contexts that PyTorch uses too."""

import ctypes
import os
import re
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_void_p
from typing import Any, NoReturn

from . import _native
from .driver import Dispatch, addresses
from .errors import DriverError

_END_MARK = 0  # CU_LAUNCH_PARAM_END
_ERROR_LOG, _ERROR_LOG_BYTES = 5, 6  # CU_JIT_ERROR_LOG_BUFFER, and its _SIZE_BYTES
_EM_CUDA = 190
_CAPABILITY = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, and _MINOR
_LAUNCHING = {
    "launch": "cuLaunchKernel",
    "current": "cuCtxGetCurrent",
    "allow_lds": "cuFuncSetAttribute",
    "encode_map": "cuTensorMapEncodeTiled",
}

_PARAMETERS: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuGetErrorName": [c_int, POINTER(c_char_p)],
    "cuDeviceGet": [POINTER(c_int), c_int],
    "cuDevicePrimaryCtxRetain": [POINTER(c_void_p), c_int],
    "cuCtxGetCurrent": [POINTER(c_void_p)],
    "cuCtxGetDevice": [POINTER(c_int)],
    "cuCtxPushCurrent_v2": [c_void_p],
    "cuCtxPopCurrent_v2": [POINTER(c_void_p)],
    "cuLibraryLoadData": [POINTER(c_void_p), c_char_p, *2 * [c_void_p, c_void_p, c_uint]],
    "cuLibraryGetModule": [POINTER(c_void_p), c_void_p],
    "cuModuleGetFunction": [POINTER(c_void_p), c_void_p, c_char_p],
    "cuLibraryUnload": [c_void_p],
    "cuDeviceGetAttribute": [POINTER(c_int), c_int, c_int],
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
        self._logs: list[object] = []  # which a library may write to in any later context
        self.runtime = _native.Runtime(addresses(self._cuda, **_LAUNCHING), _END_MARK, self._fail)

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
        """As a library, since the driver compiles several of those at once, but no two modules."""
        library, module, log = c_void_p(), c_void_p(), ctypes.create_string_buffer(4096)
        options = (c_int * 2)(_ERROR_LOG, _ERROR_LOG_BYTES)
        values = (c_void_p * 2)(ctypes.addressof(log), len(log) - 1)
        self._logs.append((log, options, values))
        try:
            # PTX must end in a zero, which follows the contents of every bytes object.
            self._call("cuLibraryLoadData", byref(library), code, options, values, 2, None, None, 0)
            self._call("cuLibraryGetModule", byref(module), library)
            return [self._function(module, symbol) for symbol in symbols]
        except DriverError as error:
            if library.value:
                self._cuda.cuLibraryUnload(library)
            raise DriverError(f"{error}\n{log.value.decode(errors='replace')}".rstrip()) from None

    def _function(self, module: c_void_p, symbol: str) -> int:
        function = c_void_p()
        if status := self._cuda.cuModuleGetFunction(byref(function), module, symbol.encode()):
            raise DriverError(f"cuModuleGetFunction({symbol}) gave {self._error_name(status)}")
        return function.value or 0

    def _fail(self, step: str, status: int, lds_bytes: int) -> NoReturn:
        if step == "allow_lds":
            raise DriverError(
                f"the device does not give a block {lds_bytes} bytes of shared memory"
            )
        raise DriverError(f"{_LAUNCHING[step]} gave {self._error_name(status)}")

    def launch(self, function: int, dispatch: Dispatch, stream: int) -> None:
        self.runtime.launch(function, *dispatch, stream)

    def target(self, device: int) -> str:
        major, minor = c_int(), c_int()
        for value, attribute in zip((major, minor), _CAPABILITY, strict=True):
            self._call("cuDeviceGetAttribute", byref(value), attribute, device)
        if major.value < 8:
            raise DriverError(f"device {device} is sm_{major.value}{minor.value}, older than sm_80")
        return "sm_90" if major.value == 9 else "sm_80"
