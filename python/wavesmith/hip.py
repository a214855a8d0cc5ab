"""AMD's GPUs, through HIP."""

import ctypes
import ctypes.util
import os
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_void_p
from typing import NoReturn

from . import _native
from .driver import Dispatch, addresses
from .errors import DriverError
from .install import PREFIX

_END_MARK = 3  # HIP_LAUNCH_PARAM_END
#: Where gcnArchName lies in what each function fills in, from HIP 6 on and before.
_PROPERTIES = [("hipGetDevicePropertiesR0600", 1160), ("hipGetDeviceProperties", 396)]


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
            self._hip.hipModuleLaunchKernel.restype = self._hip.hipGetDevice.restype = c_int
        except (OSError, AttributeError) as error:
            raise DriverError(f"HIP cannot be loaded: {error}") from None
        functions = addresses(self._hip, launch="hipModuleLaunchKernel", current="hipGetDevice")
        self.runtime = _native.Runtime(functions, _END_MARK, self._fail)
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

    def _fail(self, _step: str, status: int, _lds_bytes: int) -> NoReturn:
        raise DriverError(
            f"hipModuleLaunchKernel gave {self._hip.hipGetErrorName(status).decode()}"
        )

    def launch(self, function: int, dispatch: Dispatch, stream: int) -> None:
        self.runtime.launch(function, *dispatch, stream)

    def target(self, device: int) -> str:
        """The product's name if the target knows it, since products differ in their sizes."""
        name, offset = next(each for each in _PROPERTIES if hasattr(self._hip, each[0]))
        room = ctypes.create_string_buffer(4096)
        self._check(name, getattr(self._hip, name)(room, device))
        product = room.value.decode()
        try:
            _native.ingredients(PREFIX, "", product)
        except _native.Refusal:
            return room.raw[offset:].partition(b"\0")[0].decode().partition(":")[0]
        return product
