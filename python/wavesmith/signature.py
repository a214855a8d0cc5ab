"""What a kernel takes: its tensors, scalars and sizes, and what is promised of them."""

import math
import re
from typing import NamedTuple

from .arithmetic import BITS
from .checks import Table, allow_only, checked, get, items, whole
from .errors import FileError
from .spellings import plain_type_name

MAX_SIZE = 2**31 - 1

_ACCESS = re.compile(r"(\w+)\s*\[([^\]]*)\]\s*(=?)", re.ASCII)
_INDEX = re.compile(r"\s*([A-Za-z_]\w*)\s*(?:/\s*0*([1-9]\d{0,9})\s*)?", re.ASCII)
#: A reduction's own indices, a condition, an einsum's arrow or a size as a value.
_NOT_PLAIN = re.compile(r"[:<>]|[=!]=|\bsize\s*\(")


class Index(NamedTuple):
    name: str
    divisor: int = 1

    def __str__(self) -> str:
        return self.name if self.divisor == 1 else f"{self.name}/{self.divisor}"


class Tensor(NamedTuple):
    name: str
    type: str
    indices: tuple[Index, ...]  #: its shape
    axis_names: tuple[str, ...]
    is_output: bool
    may_share: tuple[str, ...]  #: the inputs whose memory it may have
    align: int = 1

    def __str__(self) -> str:
        return f"{self.name}[{','.join(map(str, self.indices))}]"

    def stride_name(self, axis: int) -> str:
        return f"stride({self.name}, {self.axis_names[axis]})"


def _index(text: str) -> Index:
    match = _INDEX.fullmatch(text)
    if match is None:
        raise FileError(f"'{text.strip()}' is not an index")
    return Index(match[1], int(match[2] or 1))


def _not_plain() -> FileError:
    return FileError("[launch] must list the 'sizes' and 'tensors' of such a formula")


def _plain_shapes(formula: str) -> tuple[dict[str, list[Index]], set[str]]:
    """The subscripts of each array, and the names of those that are assigned."""
    shapes: dict[str, list[Index]] = {}
    assigned = set()
    for name, text, equals in _ACCESS.findall(formula):
        shape = [_index(item) for item in text.split(",")] if text.strip() else []
        if shapes.setdefault(name, shape) != shape or len(dict(shape)) != len(shape):
            raise _not_plain()
        if equals:
            assigned.add(name)
    return shapes, assigned


def _listed_from_formula(file: Table, types: dict[str, str]) -> Table:
    """What [launch] may leave out if each tensor has one list of plain indices, and all outputs
    the same."""
    formula = re.sub(r"#.*", "", get(file, "compute", str))
    has_shapes = any("[" in text for text in file["types"].values())
    if _NOT_PLAIN.search(formula) or "sizes" in file or has_shapes:
        raise _not_plain()
    shapes, assigned = _plain_shapes(formula)
    tensors = {name: shape for name, shape in shapes.items() if name in types}
    outputs = [name for name in tensors if name in assigned]
    if len({frozenset(tensors[name]) for name in outputs}) != 1:
        raise _not_plain()

    def entry(name: str) -> Table:
        alike = [other for other in tensors if tensors[other] == tensors[name]]
        alike = [other for other in alike if BITS[types[other]] == BITS[types[name]]]
        return {
            "name": name,
            "shape": [str(index) for index in tensors[name]],
            "output": name in outputs,
            "may_share": [other for other in alike if other not in outputs],
        }

    sizes = {index.name: None for shape in shapes.values() for index in shape}
    return {"sizes": [{"name": name} for name in sizes], "tensors": [*map(entry, tensors)]}


def _element_types(table: Table) -> dict[str, str]:
    types = {
        name: plain_type_name(get(table, name, str).partition("[")[0].strip()) for name in table
    }
    for name, type_ in types.items():
        if type_ not in BITS:
            raise FileError(f"unknown type '{type_}' for {name}")
    return types


def _alignment(value: object, key: str) -> int:
    align = whole(value, 1, 2**30, key)
    if align.bit_count() != 1:
        raise FileError(f"{key} must be a power of two")
    return align


class Signature:
    def __init__(self, file: Table) -> None:
        types = _element_types(get(file, "types", dict))
        listed = get(file, "launch", dict)
        if "tensors" not in listed:
            listed = _listed_from_formula(file, types)
        #: Each name that a size goes by, and what it equals.
        self.extents: dict[str, Index] = {}
        #: Each size, and a number that divides it.
        self.sizes: dict[str, int] = {}
        self.fixed: dict[str, int] = {}
        for entry in items(listed, "sizes", dict):
            self._read_size(entry)
        self.tensors = [self._tensor(entry, types) for entry in items(listed, "tensors", dict)]
        for name, _ in [*self.extents.values(), *(i for t in self.tensors for i in t.indices)]:
            if name not in self.sizes:
                raise FileError(f"[launch] has no size '{name}'")
        names = {tensor.name for tensor in self.tensors}
        self.scalars = {name: type_ for name, type_ in types.items() if name not in names}
        self._read_assumptions(get(file, "assume", dict, {}))

    def _read_size(self, entry: Table) -> None:
        allow_only(entry, {"name", "equals", "fixed"}, "a size")
        name = get(entry, "name", str)
        self.extents[name] = _index(get(entry, "equals", str, name))
        if "equals" not in entry:
            self.sizes[name] = 1
        if "fixed" in entry:
            self.fixed[name] = whole(entry["fixed"], 1, MAX_SIZE, f"the fixed size of {name}")

    @staticmethod
    def _tensor(entry: Table, types: dict[str, str]) -> Tensor:
        allow_only(entry, {"name", "shape", "axes", "output", "may_share"}, "a tensor")
        name = get(entry, "name", str)
        if name not in types:
            raise FileError(f"{name} has no entry in [types]")
        shape = tuple(_index(text) for text in items(entry, "shape", str))
        axes = tuple(items(entry, "axes", str) or [index.name for index in shape])
        if not len(shape) == len(axes) == len(set(axes)):
            raise FileError(f"the 'axes' of {name} must give each axis a name of its own")
        is_output = get(entry, "output", bool, False)
        return Tensor(name, types[name], shape, axes, is_output, (*items(entry, "may_share", str),))

    def _read_assumptions(self, assume: Table) -> None:
        liberties = ("flush_subnormals", "narrow_sums")
        allow_only(assume, {"align", "multiple_of", "dense", *liberties}, "[assume]")
        for key in liberties:
            checked(assume.get(key, False), bool, f"assume.{key}")
        self.dense = checked(assume.get("dense", False), bool, "assume.dense")

        align, names = assume.get("align", 1), [tensor.name for tensor in self.tensors]
        if not isinstance(align, dict):
            align = dict.fromkeys(names, _alignment(align, "assume.align"))
        allow_only(align, set(names), "assume.align")
        self.tensors = [
            tensor._replace(align=_alignment(align.get(name, 1), f"assume.align.{name}"))
            for name, tensor in zip(names, self.tensors, strict=True)
        ]

        divisors = get(assume, "multiple_of", dict, {})
        undivided = {name for name, extent in self.extents.items() if extent.divisor == 1}
        allow_only(divisors, undivided, "assume.multiple_of")
        for name, divisor in divisors.items():
            size = self.extents[name].name
            number = whole(divisor, 1, MAX_SIZE, f"assume.multiple_of.{name}")
            self.sizes[size] = math.lcm(self.sizes[size], number)
