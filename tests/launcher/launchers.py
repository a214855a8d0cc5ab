"""One compiled kernel behind the host, NAME.h and the Python module, with no memory or device."""

import ctypes
import math
import os
import random
import re
import struct
import tomllib
from pathlib import Path
from typing import Any

import wavesmith
from random_expressions import whole
from support import HERE, STRICT, Tensor, run
from wavesmith.kernel import Program

#: Values by their names in launch expressions.
Call = dict[str, Any]

C_TYPES: dict[str, Any] = {
    "void*": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
    "int64_t": ctypes.c_int64,
    "int32_t": ctypes.c_int32,
    "int8_t": ctypes.c_int8,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}
#: So many elements lie in so many bytes.
PACKED = {"e2m1": (2, 1), "u4": (2, 1), "e2m3": (4, 3)}


class Launchers:
    """Each gives the workspace's size and the launches as one line, or "refused"."""

    def __init__(self, path: Path) -> None:
        self.path, self.table = path, tomllib.loads(path.read_text())["launch"]
        self.signature = Program(path).signature
        source = (HERE / "recorder.c.in").read_text().replace("@NAME@", path.stem)
        library = path.with_suffix(".so")
        flags = ["-shared", "-fPIC", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
        run(
            "gcc",
            *STRICT,
            *flags,
            "-I",
            path.parent,
            "-o",
            library,
            "-xc",
            "-",
            "-lm",
            stdin=source,
        )
        self.library = ctypes.CDLL(str(library))
        self.library.take_notes.restype = self.library.check.restype = ctypes.c_char_p
        self.library.workspace_bytes.restype = ctypes.c_size_t
        body = path.with_suffix(".h").read_text().split("_args {")[1].split("}")[0]
        fields = [(name, C_TYPES[type_]) for type_, name in re.findall(r"(\S+) (\w+);", body)]
        self.structure = type("Args", (ctypes.Structure,), {"_fields_": fields})
        self.kernel = wavesmith.Kernel(path, wavesmith.HipDriver(library))
        self.reason = ""

    def host(self, calls: list[Call], *flags: str) -> list[str]:
        def bits(value: float) -> int:
            return (
                value if isinstance(value, int) else struct.unpack("q", struct.pack("d", value))[0]
            )

        lines = [
            "".join(f"{name}={bits(value)};" for name, value in call.items()) for call in calls
        ]
        command = (os.environ["HOST_LAUNCHES"], self.path, *flags)
        return run(*command, stdin="\n".join(lines)).splitlines()

    def header(self, call: Call) -> str:
        named = {re.sub(r"\((\w+), _?(\w+)\)", r"_\1_\2", name): call[name] for name in call}
        args = ctypes.byref(self.structure(**{"workspace_bytes": 2**62} | named))
        status = self.library.launch(args)
        notes = self.library.take_notes().decode()
        self.reason = (self.library.check(args) or b"").decode()
        assert (status, bool(self.reason)) in [(0, False), (1, True)]
        return f"refused{notes}" if status else f"{self.library.workspace_bytes(args)} {notes}"

    def shape(self, tensor: Any, call: Call) -> list[int]:
        extents = self.signature.extents.items()
        given = {size: call[name] for name, (size, by) in extents if name in call and by == 1}
        sizes = given | call | self.signature.fixed
        return [-(-sizes[index.name] // index.divisor) for index in tensor.indices]

    def python(self, call: Call) -> str:
        numbers = {*self.signature.scalars, *self.signature.extents}
        arguments = {name: call[name] for name in call.keys() & numbers}
        for tensor in self.signature.tensors:
            shape = self.shape(tensor, call)
            strides = [call[tensor.stride_name(axis)] for axis in range(len(shape) - 1)]
            if tensor.type in PACKED:
                elements, size = PACKED[tensor.type]
                shape[-1] = -(-shape[-1] // elements) * size
                strides = [stride // elements * size for stride in strides]
            arguments[tensor.name] = Tensor(call[tensor.name], tuple(shape), (*strides, 1))
        workspace = Tensor(call["workspace"], (call.get("workspace_bytes", 2**62),), (1,))
        try:
            self.kernel(workspace=workspace, **arguments)
        except wavesmith.ArgumentError as error:
            self.reason = str(error)
            return f"refused{self.library.take_notes().decode()}"
        return f"{self.kernel.workspace_bytes(**arguments)} {self.library.take_notes().decode()}"

    def call(self, sizes: dict[str, int], draw: random.Random | None = None) -> Call:
        """Good arguments for these sizes. With `draw`, rows lie apart and addresses vary."""
        call: Call = {**sizes, "workspace": 1 << 60}
        call |= {name: draw.choice([0.0, 1.5]) if draw else 1.0 for name in self.signature.scalars}
        for number, tensor in enumerate(self.signature.tensors, 2):
            align = max(tensor.align, tensor.bits // 8)
            call[tensor.name] = (number << 52) + (whole(draw, 8) * align if draw else 0)
            step, stride = tensor.group(tensor.align), 1
            extents = self.shape(tensor, sizes)
            for axis in reversed(range(len(extents) - 1)):
                # The module takes no stride from an axis that nothing steps along.
                gap = whole(draw, 30) if draw and extents[axis] > 1 and 0 not in extents else 0
                stride = -(-min(stride * extents[axis + 1] + gap, 2**48) // step) * step
                call[tensor.stride_name(axis)] = stride
        return call

    def with_one_nan(self, line: str) -> str:
        """Which NaN an operation gives is the processor's choice."""
        table = self.table
        launches = {each["symbol"]: each["arguments"] for each in [table, *table.get("then", [])]}

        def repacked(match: re.Match[str]) -> str:
            packed = bytearray.fromhex(match[3])
            for argument in launches[match[2]]:
                form, offset = {"f32": "f", "f64": "d"}.get(argument["type"]), argument["offset"]
                if form and math.isnan(struct.unpack_from(form, packed, offset)[0]):
                    struct.pack_into(form, packed, offset, math.nan)
            return match[1] + packed.hex()

        return re.sub(r"((\w+):\S+:)(\w*)", repacked, line)
