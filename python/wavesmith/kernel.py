"""A compiled kernel, called with the names of its formula."""

import functools
import numbers
import operator
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _native
from .arrays import CPU, Device, View, device_of, place_name, view_of
from .cuda import CudaDriver, is_cuda_code
from .driver import Dispatch, Driver, TensorMap
from .errors import ArgumentError, CheckError, DriverError, FileError
from .hip import HipDriver
from .install import PREFIX
from .layout import Views, common_device, shape_parameters
from .signature import Signature


@functools.cache
def default_driver(vendor: str) -> CudaDriver | HipDriver:
    return CudaDriver() if vendor == "cuda" else HipDriver()


def whole(name: str, value: Any) -> int:
    if type(value) is not int and not isinstance(value, numbers.Integral):
        raise ArgumentError(f"{name} must be a whole number, not {type(value).__name__}")
    return operator.index(value)


def stream_handle(stream: Any, device: int) -> int:
    if stream is None:
        torch = sys.modules.get("torch")
        if torch is None or not torch.cuda.is_initialized():
            return 0
        stream = torch.cuda.current_stream(device)
    if device_of("the stream", getattr(stream, "device", None)) not in (None, device):
        raise ArgumentError(f"the stream is on {stream.device}, but the tensors on device {device}")
    handle = getattr(stream, "cuda_stream", stream)
    if not isinstance(handle, numbers.Integral):
        raise ArgumentError(
            f"the stream must be PyTorch's or an integer, not {type(stream).__name__}; "
            "all other arguments go by name"
        )
    if not 0 <= int(handle) < 2**64:
        raise ArgumentError(f"{handle} cannot be a stream's handle")
    return int(handle)


class Program:
    """A compiled kernel's files, and its code on each device."""

    def __init__(self, path: Path, driver: Driver | None = None) -> None:
        try:
            self.code = _native.Code(path)
            self.name, self.target = self.code.name(), self.code.target()
        except _native.Refusal as refusal:
            raise FileError(str(refusal)) from None
        self.signature = Signature(self.code.signature())
        self.vendor = "cuda" if is_cuda_code(self.code.contents()) else "hip"
        self._driver = driver
        self._functions: dict[int, list[int]] = {}
        self._modules: dict[Device, _native.Module] = {}
        self._lock = threading.Lock()

    @functools.cached_property
    def driver(self) -> Driver:
        return self._driver or default_driver(self.vendor)

    @functools.cached_property
    def _max_grids(self) -> list[tuple[int, ...]]:
        return [self.driver.max_grid(tuple(workgroup)) for _, workgroup in self.code.kernels()]

    def prepare(self, views: Views, given: Mapping[str, int], names: Sequence[str]) -> _native.Call:
        try:
            return _native.Call(self.code, shape_parameters(self.signature, views, given), names)
        except _native.Refusal as refusal:
            raise ArgumentError(str(refusal)) from None

    def load(self, device: int) -> list[int]:
        """On the current device, which has that number."""
        with self._lock:
            if device not in self._functions:
                symbols = [symbol for symbol, _ in self.code.kernels()]
                try:
                    functions = self.driver.load(self.code.contents(), symbols)
                except DriverError as error:
                    raise DriverError(
                        f"{self.name}, compiled for {self.target}, cannot be loaded "
                        f"on device {device}: {error}"
                    ) from None
                self._functions[device] = functions
                # A subclass may have its own way to launch.
                driver = self.driver
                if type(driver) is CudaDriver or type(driver) is HipDriver:
                    self._modules[device] = _native.Module(
                        driver.runtime, functions, self._max_grids
                    )
            return self._functions[device]

    def launch(self, call: _native.Call, values: list[Any], device: Device, stream: int) -> bool:
        """The quick way, which needs the code to be loaded and its device to be current."""
        module = self._modules.get(device)
        return module is not None and call.launch(module, values, stream)

    def launch_anywhere(
        self, call: _native.Call, values: list[Any], device: Device, stream: Any
    ) -> None:
        dispatches = call.dispatches(values, self._max_grids)

        def launch(number: int) -> None:
            handle, functions = stream_handle(stream, number), self.load(number)
            for kernel, grid, workgroup, lds_bytes, arguments, maps in dispatches:
                dispatch = Dispatch(
                    grid, workgroup, lds_bytes, arguments, (*map(TensorMap._make, maps),)
                )
                self.driver.launch(functions[kernel], dispatch, handle)

        self.driver.on_device(device, launch)

    def emulate(self, call: _native.Call, values: list[Any]) -> None:
        if self.vendor != "hip":
            raise ArgumentError(f"the tensors are on the CPU, and {self.target} has no emulator")
        if findings := call.emulate(values, PREFIX, ["emulator.model=false"]):
            raise CheckError(f"{self.name} is faulty on {self.target}:\n" + "\n".join(findings))


class Kernel:
    """Reads NAME.toml and its code. The GPU is not touched until a load or a launch."""

    def __init__(self, path: str | os.PathLike[str], driver: Driver | None = None) -> None:
        program = self._program = Program(Path(path), driver)
        signature = self._signature = program.signature
        self.name = program.name
        self.target = program.target
        self._required = {*(tensor.name for tensor in signature.tensors), *signature.scalars}
        self._allowed = {*self._required, *signature.extents, "workspace"}
        self._prepared = functools.lru_cache(maxsize=256)(self._prepare)

    def __repr__(self) -> str:
        takes = [*map(str, self._signature.tensors), *self._signature.scalars]
        return f"<wavesmith.Kernel {self.name}({', '.join(takes)}) for {self.target}>"

    @property
    def driver(self) -> Driver:
        return self._program.driver

    def load(self, device: Any = None) -> None:
        """Loads the code on a device, by default the current one, as a first launch would."""
        self.driver.on_device(device_of("the load", device), self._program.load)

    def workspace_bytes(self, /, **arguments: Any) -> int:
        """The scratch memory that a call with these arguments needs as `workspace`."""
        call, values, _ = self._read(arguments)
        try:
            return call.workspace_bytes([*values, 0])
        except _native.Refusal as refusal:
            raise ArgumentError(str(refusal)) from None

    def __call__(self, stream: Any = None, /, **arguments: Any) -> None:
        """Queues the kernel. The stream is PyTorch's or a handle; by default, the current one."""
        if "stream" in arguments and "stream" not in self._allowed:
            if stream is not None:
                raise ArgumentError("the stream is given twice")
            stream = arguments.pop("stream")
        call, values, device = self._read(arguments)
        program = self._program
        try:
            if device == CPU:
                return program.emulate(call, [*values, 0])
            needed = call.workspace_bytes([*values, 0])
            values.append(_workspace(arguments.get("workspace"), needed, device))
            if device is None or not program.launch(
                call, values, device, stream_handle(stream, device)
            ):
                program.launch_anywhere(call, values, device, stream)
        except _native.Refusal as refusal:
            raise ArgumentError(str(refusal)) from None

    def _prepare(
        self, views: tuple[tuple[str, View], ...], given: tuple[tuple[str, int], ...]
    ) -> tuple[_native.Call, Device]:
        signature = self._signature
        names = [*(tensor.name for tensor in signature.tensors), *signature.scalars, "workspace"]
        return self._program.prepare(dict(views), dict(given), names), common_device(dict(views))

    def _read(self, arguments: dict[str, Any]) -> tuple[_native.Call, list[Any], Device]:
        if not self._required <= arguments.keys() <= self._allowed:
            if unknown := sorted(arguments.keys() - self._allowed):
                takes = ", ".join(sorted(self._required))
                raise ArgumentError(f"{self.name} has no '{unknown[0]}'; it takes {takes}")
            missing = ", ".join(sorted(self._required - arguments.keys()))
            raise ArgumentError(f"{self.name} also needs {missing}")
        signature, values, views = self._signature, [], []
        for tensor in signature.tensors:
            address = 0
            if (array := arguments[tensor.name]) is not None:
                address, view = view_of(tensor.name, array, tensor.is_output)
                views.append((tensor.name, view))
            values.append(address % 2**64)
        given = [
            (name, whole(name, arguments[name])) for name in signature.extents if name in arguments
        ]
        call, device = self._prepared(tuple(views), tuple(given))
        return call, values + [arguments[name] for name in signature.scalars], device


def _workspace(array: Any, needed: int, device: Device) -> int:
    if array is None:
        if needed:
            raise ArgumentError(f"this launch needs a workspace of {needed} bytes")
        return 0
    address, view = view_of("workspace", array, True)
    if not needed:
        return address
    if view.strides != (1,):
        raise ArgumentError("workspace must be contiguous, with one dimension")
    if (size := view.shape[0] * getattr(array, "itemsize", 1)) < needed:
        raise ArgumentError(f"workspace has {size} bytes, but this launch needs {needed}")
    if view.device == CPU or (None not in (view.device, device) and view.device != device):
        raise ArgumentError(f"workspace is on {place_name(view.device)}, not with the tensors")
    return address
