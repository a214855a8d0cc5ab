"""How to make every call of a function whose arguments are alike."""

import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from . import _native
from .arrays import CPU, Device, is_torch, maker, view_of
from .errors import ArgumentError
from .install import PREFIX
from .kernel import Program, default_driver
from .tuning import Tuned

_DLPACK_ROCM = 10


def target_for(like: Any, device: Device) -> str:
    """`like` is one of the call's arrays."""
    if device == CPU:
        return _native.default_target(PREFIX)
    if is_torch(like):
        is_amd = bool(sys.modules["torch"].version.hip)
    elif hasattr(like, "__dlpack_device__"):
        is_amd = like.__dlpack_device__()[0] == _DLPACK_ROCM
    else:
        raise ArgumentError("the tensors do not say whose GPU they are on; give jit a target")
    driver = default_driver("hip" if is_amd else "cuda")
    return driver.target(driver.current_device() if device is None else device)


def _address_of(array: Any) -> int:
    return view_of("an output", array, True)[0]


class Output(NamedTuple):
    type: str
    shape: tuple[int, ...]


class Fitted(NamedTuple):
    """What a call's arguments ask for."""

    tuned: Tuned
    target: str
    like: Any  #: one of its arrays
    device: Device
    outputs: dict[str, Output]  #: in the order in which it returns them

    def kernel(self) -> tuple[str, str, str]:
        return self.tuned.source.text(), self.target, self.tuned.for_size


class Plan:
    def __init__(self, program: Program, fitted: Fitted, arguments: Mapping[str, Any]) -> None:
        tuned, _, like, device, outputs = fitted
        tensors = {tensor.name: tensor for tensor in program.signature.tensors}
        taken = {*tensors, *program.signature.scalars}
        names = [
            *(name if name in taken else "" for name in arguments),
            *(name for name in outputs if name not in arguments),
        ]
        self._call = program.prepare(tuned.views, tuned.sizes, [*names, "workspace"])
        self._program, self._device, self._outputs = program, device, tuple(outputs)

        def spread(shape: Any) -> Any:
            """PyTorch reads sizes a microsecond sooner than a tuple of them."""
            return (shape or [()]) if is_torch(like) else [shape]

        self._makers = [
            (name, functools.partial(maker(like, type_, tensors[name].is_partial), *spread(shape)))
            for name, (type_, shape) in outputs.items()
            if name not in arguments
        ]
        has_workspace = device != CPU and program.code.may_need_workspace()
        self._make_workspace = maker(like, "u8", False) if has_workspace else None
        self._address: Callable[[Any], int] = _address_of
        # Other libraries take the null stream for the one that DLPack hands their arrays to.
        self._stream: Callable[[Device], int] = lambda _: 0
        if is_torch(like):
            torch = sys.modules["torch"]
            self._address = torch.Tensor.data_ptr
            if device != CPU:
                # What torch.cuda.current_stream() would wrap in an object, at far greater cost.
                self._stream = torch._C._cuda_getCurrentRawStream

    def run(self, arguments: dict[str, Any], values: list[Any]) -> Any:
        """`values` has the address or the number of each argument. Both get the outputs added."""
        for name, make in self._makers:
            output = arguments[name] = make()
            values.append(self._address(output))
        values.append(0)
        program, call, device = self._program, self._call, self._device
        try:
            if self._make_workspace and (size := call.workspace_bytes(values)):
                workspace = self._make_workspace(size)
                values[-1] = self._address(workspace)
            if device == CPU:
                program.emulate(call, values)
            elif not program.launch(call, values, device, stream := self._stream(device)):
                program.launch_anywhere(call, values, device, stream)
        except _native.Refusal as refusal:
            raise ArgumentError(str(refusal)) from None
        if len(self._outputs) == 1:
            return arguments[self._outputs[0]]
        return tuple([arguments[name] for name in self._outputs])
