"""AMD's GPUs, through HIP."""

import ctypes
import ctypes.util
import os
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_void_p

from .driver import Dispatch, packed_arguments
from .errors import DriverError

_END_MARK = 3  # HIP_LAUNCH_PARAM_END


def _find_hip() -> str:
    # A second copy of the runtime would know none of the first one's streams and memory.
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        for line in maps:
            path = line.rstrip("\n").split(maxsplit=5)[-1]
            if os.path.basename(path).startswith("libamdhip64"):
                return path
    # ROCm's own folder comes before the system's, whose HIP is often older.
    rocm = os.path.join(os.environ.get("ROCM_PATH") or "/opt/rocm", "lib")
    for folder in filter(None, [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), rocm]):
        for version in (".7", ".6", ".5", ""):
            if os.path.exists(path := os.path.join(folder, f"libamdhip64.so{version}")):
                return path
    if found := ctypes.util.find_library("amdhip64"):
        return found
    raise DriverError("HIP was not found; import torch first, or set ROCM_PATH")


class HipDriver:
    """HIP 5 to 7: the named library, else the one that is already loaded, else the system's."""

    def __init__(self, library: str | os.PathLike[str] | None = None) -> None:
        try:
            self._hip = ctypes.CDLL(_find_hip() if library is None else os.fspath(library))
            self._hip.hipGetErrorName.restype = c_char_p
            self._hip.hipModuleLoadData.argtypes = [POINTER(c_void_p), c_char_p]
            self._hip.hipModuleGetFunction.argtypes = [POINTER(c_void_p), c_void_p, c_char_p]
            self._hip.hipModuleLaunchKernel.argtypes = [c_void_p, *[c_uint] * 7, *[c_void_p] * 3]
        except (OSError, AttributeError) as error:
            raise DriverError(f"HIP cannot be loaded: {error}") from None
        # HIP may read an image for as long as it is loaded.
        self._images: list[bytes] = []

    def _check(self, call: str, status: int) -> None:
        if status != 0:
            name = self._hip.hipGetErrorName(status).decode()
            raise DriverError(f"{call} gave {name}")

    def max_grid(self, workgroup: tuple[int, ...]) -> tuple[int, ...]:
        x, y, z = ((2**32 - 1) // threads for threads in workgroup)
        return min(x, 2**31 - 1), min(y, 65536), min(z, 65536)

    def current_device(self) -> int:
        device = c_int()
        if status := self._hip.hipGetDevice(byref(device)):
            count = c_int()
            if self._hip.hipGetDeviceCount(byref(count)) != 0 or count.value == 0:
                raise DriverError("HIP finds no AMD GPU; `wavesmith run` can emulate the kernel")
            self._check("hipGetDevice", status)
        return device.value

    def on_device(self, device: int | None, action: Callable[[int], object]) -> None:
        current = self.current_device()
        if device is None or device == current:
            action(current)
            return
        self._set_device(device)
        try:
            action(device)
        finally:
            self._set_device(current)

    def _set_device(self, device: int) -> None:
        self._check(f"hipSetDevice({device})", self._hip.hipSetDevice(device))

    def load(self, code: bytes, symbols: list[str]) -> list[int]:
        module = c_void_p()
        self._check("hipModuleLoadData", self._hip.hipModuleLoadData(byref(module), code))
        functions = []
        for symbol in symbols:
            function = c_void_p()
            if status := self._hip.hipModuleGetFunction(byref(function), module, symbol.encode()):
                self._hip.hipModuleUnload(module)
                self._check(f"hipModuleGetFunction({symbol})", status)
            functions.append(function.value or 0)
        self._images.append(code)
        return functions

    def launch(self, function: int, dispatch: Dispatch, stream: int) -> None:
        grid, workgroup, lds_bytes, arguments, _ = dispatch
        extra = packed_arguments(arguments, _END_MARK)
        status = self._hip.hipModuleLaunchKernel(
            function, *grid, *workgroup, lds_bytes, stream, None, byref(extra)
        )
        self._check("hipModuleLaunchKernel", status)
