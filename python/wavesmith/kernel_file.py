"""A compiled kernel's TOML file: what the formula takes, and its [launch] table."""

import struct
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from .arithmetic import is_float
from .checks import allow_only, checked, get, items, whole
from .driver import TensorMap
from .errors import FileError
from .expressions import Node, Program
from .signature import Signature
from .spellings import plain_type_name

_PACKED_AS = {"ptr": "q", "i32": "i", "u32": "I", "i64": "q", "f32": "f", "f64": "d"}
_LAUNCH_KEYS = {"symbol", "when", "workgroup", "grid", "dynamic_lds", "arguments", "tensor_maps"}
#: Where the section headers start, their size and their number. They end the file.
_ELF_HEADER = struct.Struct("<40xQ10xHH2x")
_KERNEL_FORMAT = 1
_LAUNCH_FORMAT = 1


class Argument(NamedTuple):
    offset: int
    type: str
    text: str
    slot: int


class Launch(NamedTuple):
    symbol: str
    when: int | None  #: a slot
    workgroup: tuple[int, ...]
    grid: tuple[int, ...]  #: slots
    dynamic_lds: int  #: a slot
    arguments: tuple[Argument, ...]
    packing: struct.Struct
    tensor_maps: tuple[TensorMap, ...]  #: with slots for the base, the sizes and the strides


def _check_format(table: dict[str, Any], what: str, newest: int) -> None:
    given = table.get("format", 1)
    if type(given) is not int or given < 1:
        raise FileError(f"the format version of {what} must be a whole number, from 1 up")
    if given > newest:
        raise FileError(
            f"this is {what} of version {given}, and this wavesmith reads version {newest};"
            " it needs a newer wavesmith"
        )


def _axes(table: dict[str, Any], key: str) -> list[Any]:
    items = get(table, key, list)
    if not 1 <= len(items) <= 3:
        raise FileError(f"'{key}' takes one to three sizes")
    return items + [1] * (3 - len(items))


def _read_code(path: Path) -> bytes:
    """A driver is not told the length, so it would read past the end of a partial copy."""
    if path.suffix in (".s", ".S", ".asm"):
        raise FileError(f"{path.name} is assembly, which only `wavesmith run` takes")
    code = path.read_bytes()
    if code and not code.startswith(b"\x7fELF"):
        return code
    start, size, count = _ELF_HEADER.unpack_from(code.ljust(_ELF_HEADER.size, b"\0"))
    if len(code) < max(start + size * count, _ELF_HEADER.size):
        raise FileError(f"{path.name} is cut short")
    return code


class KernelFile:
    def __init__(self, path: Path) -> None:
        self.program = Program()
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            _check_format(table, "a kernel file", _KERNEL_FORMAT)
            if "launch" not in table:
                raise FileError("it has no [launch] table; `wavesmith compile` writes one")
            _check_format(get(table, "launch", dict), "a [launch] table", _LAUNCH_FORMAT)
            self.name = get(table, "name", str)
            self.signature = Signature(table)
            self._declare_parameters()
            self._read_launches(get(table, "launch", dict), path.parent)
        except OSError as error:
            raise FileError(f"{error.filename}: {error.strerror}") from None
        except (FileError, ValueError) as error:
            raise FileError(f"{path}: {error}") from None
        except RecursionError:
            raise FileError(f"{path}: it is nested too deeply") from None

    def _declare_parameters(self) -> None:
        tensors = self.signature.tensors
        for name in [*(tensor.name for tensor in tensors), "workspace"]:
            self.program.declare(name, "i64", varies=True)
        for name, type_ in self.signature.scalars.items():
            self.program.declare(name, type_, varies=True)
        strides = [each.stride_name(axis) for each in tensors for axis in range(len(each.indices))]
        for name in [*self.signature.sizes, *strides]:
            self.program.declare(name, "i64", varies=False)

    def _read_launches(self, table: dict[str, Any], folder: Path) -> None:
        further = [
            checked(item, dict, "[[launch.then]]") for item in get(table, "then", list, [])
        ]
        for item in further:
            allow_only(item, _LAUNCH_KEYS, "[[launch.then]]")
        own_keys = {"format", "target", "code", "read_if", "workspace_bytes", "then"}
        own_keys |= {"product", "sizes", "tensors", "requires"}
        allow_only(table, _LAUNCH_KEYS | own_keys, "[launch]")
        self.target = get(table, "target", str)
        self.launches = [self._launch(item) for item in [table, *further]]
        self.workspace_bytes = self._integer(table.get("workspace_bytes", 0))

        conditions = get(table, "read_if", dict, {})
        allow_only(conditions, {tensor.name for tensor in self.signature.tensors}, "read_if")
        self.read_if = {name: self._condition(text, "read_if") for name, text in conditions.items()}
        #: The slot of each condition that a call must meet, and the message if it does not.
        self.requirements = [self._requirement(entry) for entry in items(table, "requires", dict)]

        self.code = _read_code(folder / get(table, "code", str))

    def _expression(self, value: object) -> Node:
        if not isinstance(value, str | int | float):
            raise FileError(f"expected a number or an expression in quotes, not {value}")
        return self.program.parse(str(value).lower() if isinstance(value, bool) else str(value))

    def _condition(self, value: object, key: str) -> Node:
        node = self._expression(value)
        if node.type != "bool":
            raise FileError(f'{key} takes a condition, such as "beta != 0"')
        return node

    def _requirement(self, entry: dict[str, Any]) -> tuple[int, str]:
        allow_only(entry, {"holds", "message"}, "a requirement")
        return self._condition(entry.get("holds"), "holds").slot, get(entry, "message", str)

    def _integer(self, value: object) -> int:
        node = self._expression(value)
        if is_float(node.type):
            raise FileError(f"a whole number is needed, but {value} is {node.type}")
        return node.slot

    def _argument(self, entry: object) -> Argument:
        table = checked(entry, dict, "an argument")
        allow_only(table, {"offset", "type", "value"}, "an argument")
        type_, value = plain_type_name(get(table, "type", str)), table.get("value")
        if type_ not in _PACKED_AS:
            raise FileError(f"unknown argument type '{type_}'")
        offset = whole(table.get("offset"), 0, 2**16, "an argument's offset")
        if type_[0] != "f":
            return Argument(offset, type_, str(value), self._integer(value))
        node = self._expression(value)
        if node.type != type_:
            node = self.program.convert(type_, node)
        return Argument(offset, type_, str(value), node.slot)

    def _tensor_map(self, table: dict[str, Any]) -> TensorMap:
        allow_only(table, set(TensorMap._fields), "a tensor map")
        box, sizes, strides = (get(table, key, list) for key in ("box", "sizes", "strides"))
        if not 1 <= len(sizes) == len(box) == len(strides) + 1 <= 5:
            raise FileError("a tensor map has 1 to 5 sizes, as many in its box, and a stride fewer")
        if table.get("swizzle_bytes") not in (0, 32, 64, 128):
            raise FileError("a tensor map's swizzle_bytes is 0, 32, 64 or 128")
        return TensorMap(
            whole(table.get("offset"), 0, 2**16, "a tensor map's offset"),
            whole(table.get("element_bytes"), 1, 4, "a tensor map's element_bytes"),
            table["swizzle_bytes"],
            tuple(whole(size, 1, 256, "a box's size") for size in box),
            self._integer(table.get("base")),
            tuple(map(self._integer, sizes)),
            tuple(map(self._integer, strides)),
        )

    def _launch(self, table: dict[str, Any]) -> Launch:
        arguments = sorted(self._argument(entry) for entry in get(table, "arguments", list))
        layout, end = "<", 0
        for offset, type_, _, _ in arguments:
            size = struct.calcsize("<" + _PACKED_AS[type_])
            if offset < end or offset % size != 0:
                raise FileError(f"the argument at offset {offset} overlaps another or is unaligned")
            layout += f"{offset - end}x{_PACKED_AS[type_]}"
            end = offset + size
        maps = sorted(self._tensor_map(entry) for entry in items(table, "tensor_maps", dict))
        for each in maps:
            if each.offset < end or each.offset % 128 != 0:
                raise FileError("a tensor map lies at a multiple of 128, after the arguments")
            end = each.offset + 128
        return Launch(
            get(table, "symbol", str),
            self._condition(table["when"], "when").slot if "when" in table else None,
            tuple(
                whole(size, 1, 65535, "a workgroup's size") for size in _axes(table, "workgroup")
            ),
            tuple(self._integer(size) for size in _axes(table, "grid")),
            self._integer(table.get("dynamic_lds", 0)),
            tuple(arguments),
            struct.Struct(layout),
            tuple(maps),
        )
