"""A compiled kernel, called with the names of its formula."""

import functools
import numbers
import operator
import os
import struct
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .arithmetic import BITS, INTEGER_RANGES, rounding
from .cuda import CudaDriver, is_cuda_code
from .driver import Dispatch, Driver
from .errors import ArgumentError, DriverError
from .expressions import run
from .hip import HipDriver
from .kernel_file import KernelFile, Launch
from .layout import Layout, device_number, not_a_tensor, view_of
from .overlap import footprint, overlap

WORKSPACE_ALIGN = 16
_ARGUMENT_RANGES = {"i32": INTEGER_RANGES["i32"], "u32": (0, 2**32 - 1)}


@functools.cache
def _default_driver(for_cuda: bool) -> Driver:
    return CudaDriver() if for_cuda else HipDriver()


def _whole(name: str, value: Any) -> int:
    if type(value) is not int and not isinstance(value, numbers.Integral):
        raise ArgumentError(f"{name} must be a whole number, not {type(value).__name__}")
    return operator.index(value)


def _scalar_reader(name: str, type_: str) -> Callable[[Any], float]:
    rounded = rounding(type_)

    def read_integer(value: Any) -> int:
        least, most = INTEGER_RANGES[type_]
        if not least <= (number := _whole(name, value)) <= most:
            raise ArgumentError(f"{name} is {number}, which {type_} cannot hold")
        return number

    def read_real(value: Any) -> float:
        # float() would take a tensor too, and wait for the device to get it.
        if type(value) is not float and not isinstance(value, numbers.Real):
            raise ArgumentError(f"{name} must be a number, not {type(value).__name__}")
        try:
            result: float = rounded(float(value))
        except OverflowError:
            raise ArgumentError(f"{name} is too large for a float") from None
        return result

    return read_integer if type_ in INTEGER_RANGES else read_real


def _address_of(name: str, tensor: Any) -> int:
    try:
        return 0 if tensor is None else operator.index(tensor.data_ptr())
    except (AttributeError, TypeError):
        raise not_a_tensor(name, tensor) from None


def _stream_handle(stream: Any, device: int) -> int:
    if stream is None:
        torch = sys.modules.get("torch")
        if torch is None or not torch.cuda.is_initialized():
            return 0
        stream = torch.cuda.current_stream(device)
    if device_number("the stream", getattr(stream, "device", None)) not in (None, device):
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


class Kernel:
    """Reads NAME.toml and its code. The GPU is not touched until a load or a launch."""

    def __init__(self, path: str | os.PathLike[str], driver: Driver | None = None) -> None:
        file = self._file = KernelFile(Path(path))
        signature = self._signature = file.signature
        self.name = file.name
        self.target = file.target
        self._driver = driver
        self._functions: dict[int, list[int]] = {}
        self._lock = threading.Lock()
        self._layout = functools.lru_cache(maxsize=256)(functools.partial(Layout, file))
        self._required = {*(tensor.name for tensor in signature.tensors), *signature.scalars}
        self._allowed = {*self._required, *signature.extents, "workspace"}
        slots = {name: node.slot for name, node in file.program.parameters.items()}
        self._workspace_slot = slots["workspace"]
        self._scalars = [
            (name, slots[name], _scalar_reader(name, type_))
            for name, type_ in signature.scalars.items()
        ]
        self._addresses = [(tensor.name, slots[tensor.name]) for tensor in signature.tensors]
        self._aligns = [max(tensor.align, BITS[tensor.type] // 8) for tensor in signature.tensors]
        #: Each output, with each other tensor and whether the two may be the same memory.
        self._rivals = [
            (i, j, other.name in output.may_share)
            for i, output in enumerate(signature.tensors)
            for j, other in enumerate(signature.tensors)
            if output.is_output and i != j
        ]

    def __repr__(self) -> str:
        takes = [*map(str, self._signature.tensors), *self._signature.scalars]
        return f"<wavesmith.Kernel {self.name}({', '.join(takes)}) for {self.target}>"

    @functools.cached_property
    def driver(self) -> Driver:
        return self._driver or _default_driver(is_cuda_code(self._file.code))

    def load(self, device: Any = None) -> None:
        """Loads the code on a device, by default the current one, as a first launch would."""
        self.driver.on_device(device_number("the load", device), self._functions_on)

    def workspace_bytes(self, /, **arguments: Any) -> int:
        """The scratch memory that a call with these arguments needs as `workspace`."""
        size: int = self._evaluate(arguments)[1][self._file.workspace_bytes]
        return size

    def __call__(self, stream: Any = None, /, **arguments: Any) -> None:
        """Queues the kernel. The stream is PyTorch's or a handle; by default, the current one."""
        if "stream" in arguments and "stream" not in self._allowed:
            if stream is not None:
                raise ArgumentError("the stream is given twice")
            stream = arguments.pop("stream")
        layout, values = self._evaluate(arguments)
        for slot, message in self._file.requirements:
            if not values[slot]:
                raise ArgumentError(message)
        used = self._check_memory(layout, values)
        self._check_sharing(layout, used)
        self._check_workspace(arguments.get("workspace"), layout, values, used)
        dispatches = {
            number: self._dispatch(launch, values)
            for number, launch in enumerate(self._file.launches)
            if launch.when is None or values[launch.when]
        }

        def launch(device: int) -> None:
            handle = _stream_handle(stream, device)
            functions = self._functions_on(device)
            for number, dispatch in dispatches.items():
                if 0 not in dispatch.grid:
                    self.driver.launch(functions[number], dispatch, handle)

        self.driver.on_device(layout.device, launch)

    def _functions_on(self, device: int) -> list[int]:
        if device not in self._functions:
            with self._lock:
                if device not in self._functions:
                    self._functions[device] = self._load(device)
        return self._functions[device]

    def _load(self, device: int) -> list[int]:
        try:
            return self.driver.load(self._file.code, [each.symbol for each in self._file.launches])
        except DriverError as error:
            raise DriverError(
                f"{self.name}, compiled for {self.target}, cannot be loaded on device {device}: "
                f"{error}"
            ) from None

    def _evaluate(self, arguments: dict[str, Any]) -> tuple[Layout, list[Any]]:
        file = self._file
        if not self._required <= arguments.keys() <= self._allowed:
            if unknown := sorted(arguments.keys() - self._allowed):
                takes = ", ".join(sorted(self._required))
                raise ArgumentError(f"{self.name} has no '{unknown[0]}'; it takes {takes}")
            missing = ", ".join(sorted(self._required - arguments.keys()))
            raise ArgumentError(f"{self.name} also needs {missing}")
        views = [
            None if (tensor := arguments[name]) is None else view_of(name, tensor)
            for name, _ in self._addresses
        ]
        sizes = [
            _whole(name, arguments[name]) if name in arguments else None
            for name in self._signature.extents
        ]
        layout = self._layout(tuple(views), tuple(sizes))
        values = layout.values.copy()
        for name, slot in self._addresses:
            values[slot] = _address_of(name, arguments[name])
        values[self._workspace_slot] = _address_of("workspace", arguments.get("workspace"))
        for name, slot, read in self._scalars:
            values[slot] = read(arguments[name])
        run(file.program.varying_steps, values)
        return layout, values

    def _check_memory(self, layout: Layout, values: list[Any]) -> dict[int, int]:
        """Gives the address of each tensor that the launch reads or writes, by its position."""
        file, signature = self._file, self._signature
        used = {}
        for i, (name, slot) in enumerate(self._addresses):
            address = values[slot]
            if address % self._aligns[i] != 0:
                raise ArgumentError(
                    f"{name} is at {address:#x}, not at a multiple of {self._aligns[i]} bytes"
                    + (", as [assume] promises"
                       if self._aligns[i] == signature.tensors[i].align else "")
                )
            if layout.is_empty[i] or (name in file.read_if and not values[file.read_if[name].slot]):
                continue
            if address == 0:
                use = "writes" if signature.tensors[i].is_output else "reads"
                raise ArgumentError(f"{name} is None or null, but this launch {use} it")
            if signature.dense and not layout.is_dense[i]:
                raise ArgumentError(f"{name} is not contiguous, but [assume] promises dense = true")
            used[i] = address
        return used

    def _check_sharing(self, layout: Layout, used: dict[int, int]) -> None:
        tensors, footprints = self._signature.tensors, layout.footprints
        for i, j, may_share in self._rivals:
            if i not in used or j not in used:
                continue
            if may_share and used[i] == used[j] and layout.steps(i) == layout.steps(j):
                continue
            if overlap(footprints[i], used[i], footprints[j], used[j]):
                raise ArgumentError(
                    f"the output {tensors[i].name} could overlap {tensors[j].name}"
                    + (
                        "; to share memory they need the same address and strides"
                        if may_share
                        else ", and the formula does not let those two share memory"
                    )
                )

    def _check_workspace(
        self, workspace: Any, layout: Layout, values: list[Any], used: dict[int, int]
    ) -> None:
        needed = values[self._file.workspace_bytes]
        if needed == 0:
            return
        if workspace is None or values[self._workspace_slot] == 0:
            raise ArgumentError(f"this launch needs a workspace of {needed} bytes")
        shape, strides, _, device = view_of("workspace", workspace)
        if strides != (1,):
            raise ArgumentError("workspace must be contiguous, with one dimension")
        size = shape[0] * getattr(workspace, "itemsize", 1)
        if not 0 <= needed <= size:
            raise ArgumentError(f"workspace has {size} bytes, but this launch needs {needed}")
        if values[self._workspace_slot] % WORKSPACE_ALIGN != 0:
            raise ArgumentError(f"workspace must be at a multiple of {WORKSPACE_ALIGN} bytes")
        number = device_number("workspace", device)
        if None not in (number, layout.device) and number != layout.device:
            raise ArgumentError(f"workspace is on device {number}, not on device {layout.device}")
        scratch = footprint(needed)
        for i, address in used.items():
            if overlap(scratch, values[self._workspace_slot], layout.footprints[i], address):
                name = self._signature.tensors[i].name
                raise ArgumentError(f"the workspace could overlap {name}")

    def _dispatch(self, launch: Launch, values: list[Any]) -> Dispatch:
        grid = tuple([values[slot] for slot in launch.grid])
        for size, most in zip(grid, self.driver.max_grid(launch.workgroup), strict=True):
            if not 0 <= size <= most:
                raise ArgumentError(f"the sizes need a grid of {grid}, more than the device takes")
        lds_bytes = values[launch.dynamic_lds]
        if not 0 <= lds_bytes < 2**32:
            raise ArgumentError(f"dynamic_lds is {lds_bytes} here")
        try:
            packed = launch.packing.pack(*[values[argument.slot] for argument in launch.arguments])
        except struct.error:
            for _, type_, text, slot in launch.arguments:
                least, most = _ARGUMENT_RANGES.get(type_, INTEGER_RANGES["i64"])
                if type_[0] != "f" and not least <= values[slot] <= most:
                    raise ArgumentError(
                        f"the argument {text} is {values[slot]}, which does not fit its {type_}"
                    ) from None
            raise
        maps = [
            each._replace(
                base=values[each.base],
                sizes=tuple([values[slot] for slot in each.sizes]),
                strides=tuple([values[slot] for slot in each.strides]),
            )
            for each in launch.tensor_maps
        ]
        return Dispatch(grid, launch.workgroup, lds_bytes, packed, tuple(maps))
