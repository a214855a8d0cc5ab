"""A compiled kernel's TOML file: what the formula takes, and its [launch] table."""

import re
import struct
import tomllib
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from .arithmetic import BITS, is_float
from .errors import FileError
from .expressions import Node, Program
from .spellings import plain_type_name

_ACCESS = re.compile(r"(\w+)\s*\[([^\]]*)\]\s*(=?)", re.ASCII)
_INDEX = re.compile(r"\s*([A-Za-z_]\w*)\s*(?:/\s*0*([1-9]\d{0,9})\s*)?", re.ASCII)
_PACKED_AS = {"ptr": "q", "i32": "i", "u32": "I", "i64": "q", "f32": "f", "f64": "d"}
_LAUNCH_KEYS = {"symbol", "workgroup", "grid", "dynamic_lds", "arguments"}
#: Where the section headers start, their size and their number. They end the file.
_ELF_HEADER = struct.Struct("<40xQ10xHH2x")
_KERNEL_FORMAT = 1
_LAUNCH_FORMAT = 1
_KINDS = {str: "a string", int: "a whole number", list: "a list", dict: "a table"}

T = TypeVar("T")


class Index(NamedTuple):
    name: str
    divisor: int

    def __str__(self) -> str:
        return self.name if self.divisor == 1 else f"{self.name}/{self.divisor}"


class Tensor(NamedTuple):
    name: str
    type: str
    indices: tuple[Index, ...]
    is_output: bool

    def __str__(self) -> str:
        return f"{self.name}[{','.join(map(str, self.indices))}]"

    def stride_name(self, index: Index) -> str:
        return f"stride({self.name}, {index.name})"


class Argument(NamedTuple):
    offset: int
    type: str
    text: str
    slot: int


class Launch(NamedTuple):
    symbol: str
    workgroup: tuple[int, ...]
    grid: tuple[int, ...]  #: slots
    dynamic_lds: int  #: a slot
    arguments: tuple[Argument, ...]
    packing: struct.Struct


def _checked(value: object, kind: type[T], what: str) -> T:
    if not isinstance(value, kind) or isinstance(value, bool):
        raise FileError(f"{what} is missing" if value is None else f"{what} must be {_KINDS[kind]}")
    return value


def _get(table: dict[str, Any], key: str, kind: type[T], default: T | None = None) -> T:
    return _checked(table.get(key, default), kind, f"'{key}'")


def _whole(value: object, least: int, most: int, what: str) -> int:
    number = _checked(value, int, what)
    if not least <= number <= most:
        raise FileError(f"{what} must be from {least} to {most}")
    return number


def _allow_only(table: dict[str, Any], keys: set[str], where: str) -> None:
    if unknown := sorted(table.keys() - keys):
        raise FileError(f"unknown key '{unknown[0]}' in {where}")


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
    items = _get(table, key, list)
    if not 1 <= len(items) <= 3:
        raise FileError(f"'{key}' takes one to three sizes")
    return items + [1] * (3 - len(items))


def _indices(text: str) -> tuple[Index, ...]:
    indices = []
    for item in text.split(",") if text.strip() else []:
        match = _INDEX.fullmatch(item)
        if match is None:
            raise FileError(f"'{item.strip()}' in the formula is not an index")
        indices.append(Index(match[1], int(match[2] or 1)))
    return tuple(indices)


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
            _check_format(_get(table, "launch", dict), "a [launch] table", _LAUNCH_FORMAT)
            self.name = _get(table, "name", str)
            self._read_formula(_get(table, "compute", str), _get(table, "types", dict))
            self._read_assumptions(_get(table, "assume", dict, {}))
            self._read_launches(_get(table, "launch", dict), path.parent)
        except OSError as error:
            raise FileError(f"{error.filename}: {error.strerror}") from None
        except (FileError, ValueError) as error:
            raise FileError(f"{path}: {error}") from None
        except RecursionError:
            raise FileError(f"{path}: it is nested too deeply") from None

    def _read_formula(self, formula: str, types: dict[str, Any]) -> None:
        types = {name: plain_type_name(_get(types, name, str)) for name in types}
        for name in types:
            if types[name] not in BITS:
                raise FileError(f"unknown type '{types[name]}' for {name}")
        tensors: dict[str, Tensor] = {}
        #: Each size, and a number that divides it.
        self.sizes: dict[str, int] = {}
        for name, text, equals in _ACCESS.findall(re.sub(r"#.*", "", formula)):
            indices = _indices(text)
            self.sizes.update((index.name, 1) for index in indices)
            if name in types:
                tensors.setdefault(name, Tensor(name, types[name], indices, bool(equals)))
        self.tensors = list(tensors.values())
        self.scalars = {name: type_ for name, type_ in types.items() if name not in tensors}

        for name in [*tensors, "workspace"]:
            self.program.declare(name, "i64", varies=True)
        for name, type_ in self.scalars.items():
            self.program.declare(name, type_, varies=True)
        strides = [tensor.stride_name(i) for tensor in self.tensors for i in tensor.indices]
        for name in [*self.sizes, *strides]:
            self.program.declare(name, "i64", varies=False)

    def _read_assumptions(self, assume: dict[str, Any]) -> None:
        _allow_only(assume, {"align", "multiple_of", "dense", "flush_subnormals"}, "[assume]")
        for key in ("dense", "flush_subnormals"):
            if not isinstance(assume.get(key, False), bool):
                raise FileError(f"assume.{key} must be true or false")
        self.dense: bool = assume.get("dense", False)
        self.align = _whole(assume.get("align", 1), 1, 2**30, "assume.align")
        if self.align.bit_count() != 1:
            raise FileError("assume.align must be a power of two")
        divisors = _get(assume, "multiple_of", dict, {})
        _allow_only(divisors, set(self.sizes), "assume.multiple_of")
        for name, divisor in divisors.items():
            self.sizes[name] = _whole(divisor, 1, 2**31 - 1, f"assume.multiple_of.{name}")

    def _read_launches(self, table: dict[str, Any], folder: Path) -> None:
        further = [
            _checked(item, dict, "[[launch.then]]") for item in _get(table, "then", list, [])
        ]
        for item in further:
            _allow_only(item, _LAUNCH_KEYS, "[[launch.then]]")
        own_keys = {"format", "target", "code", "read_if", "workspace_bytes", "then"}
        _allow_only(table, _LAUNCH_KEYS | own_keys, "[launch]")
        self.target = _get(table, "target", str)
        self.launches = [self._launch(item) for item in [table, *further]]
        self.workspace_bytes = self._integer(table.get("workspace_bytes", 0))

        conditions = _get(table, "read_if", dict, {})
        _allow_only(conditions, {tensor.name for tensor in self.tensors}, "read_if")
        self.read_if = {name: self._expression(text) for name, text in conditions.items()}
        if any(node.type != "bool" for node in self.read_if.values()):
            raise FileError('read_if takes a condition, such as "beta != 0"')

        self.code = _read_code(folder / _get(table, "code", str))

    def _expression(self, value: object) -> Node:
        if not isinstance(value, str | int | float):
            raise FileError(f"expected a number or an expression in quotes, not {value}")
        return self.program.parse(str(value).lower() if isinstance(value, bool) else str(value))

    def _integer(self, value: object) -> int:
        node = self._expression(value)
        if is_float(node.type):
            raise FileError(f"a whole number is needed, but {value} is {node.type}")
        return node.slot

    def _argument(self, entry: object) -> Argument:
        table = _checked(entry, dict, "an argument")
        _allow_only(table, {"offset", "type", "value"}, "an argument")
        type_, value = plain_type_name(_get(table, "type", str)), table.get("value")
        if type_ not in _PACKED_AS:
            raise FileError(f"unknown argument type '{type_}'")
        offset = _whole(table.get("offset"), 0, 2**16, "an argument's offset")
        if type_[0] != "f":
            return Argument(offset, type_, str(value), self._integer(value))
        node = self._expression(value)
        if node.type != type_:
            node = self.program.convert(type_, node)
        return Argument(offset, type_, str(value), node.slot)

    def _launch(self, table: dict[str, Any]) -> Launch:
        arguments = sorted(self._argument(entry) for entry in _get(table, "arguments", list))
        layout, end = "<", 0
        for offset, type_, _, _ in arguments:
            size = struct.calcsize("<" + _PACKED_AS[type_])
            if offset < end or offset % size != 0:
                raise FileError(f"the argument at offset {offset} overlaps another or is unaligned")
            layout += f"{offset - end}x{_PACKED_AS[type_]}"
            end = offset + size
        return Launch(
            _get(table, "symbol", str),
            tuple(
                _whole(size, 1, 65535, "a workgroup's size") for size in _axes(table, "workgroup")
            ),
            tuple(self._integer(size) for size in _axes(table, "grid")),
            self._integer(table.get("dynamic_lds", 0)),
            tuple(arguments),
            struct.Struct(layout),
        )
