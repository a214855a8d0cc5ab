"""A formula without all its types, and the kernel file that it becomes for a call's arguments."""

import functools
import json
import numbers
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from . import _native
from .arrays import type_of
from .errors import ArgumentError, CompileError, FileError
from .kernel import whole
from .layout import Views, find_sizes
from .signature import Index, Signature

_WIDE_FLOATS = ("f16", "bf16", "f32", "f64")


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def compile_error(message: str) -> CompileError:
    """Without the line of the kernel file, which the caller has never seen."""
    return CompileError(re.sub(r"^(wavesmith: )?(formula(\.toml)?(:\d+)*: )?", "", message.strip()))


@functools.lru_cache(maxsize=1024)
def _signature_of(text: str) -> Signature:
    try:
        return Signature(_native.describe(text))
    except _native.Refusal as refusal:
        raise compile_error(str(refusal)) from None


@dataclass(frozen=True)
class Source:
    """The parts of a kernel file."""

    compute: str
    name: str = "formula"
    types: dict[str, str] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    assume: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def read(formula: str | os.PathLike[str]) -> "Source":
        """No formula ends in .toml, unless in a comment."""
        if isinstance(formula, str) and (not formula.endswith(".toml") or "#" in formula):
            return Source(formula)
        try:
            file = _native.read_kernel_file(Path(formula))
        except _native.Refusal as refusal:
            raise FileError(str(refusal)) from None
        return Source(**{key: file[key] for key in Source.__dataclass_fields__ if key in file})

    def text(self) -> str:
        parts = {key: value for key, value in vars(self).items() if value or key == "types"}
        return "".join(f"{key} = {_toml(value)}\n" for key, value in parts.items())

    def signature(self) -> Signature:
        return _signature_of(self.text())


class Typed(NamedTuple):
    """A formula with the types and sizes of one call."""

    source: Source
    signature: Signature
    sizes: dict[str, int]


class Formula:
    def __init__(self, source: Source, has_pipeline: bool = False) -> None:
        try:
            outline = self._outline = _native.Outline(source.compute, [*source.types], has_pipeline)
        except _native.Refusal as refusal:
            raise compile_error(str(refusal)) from None
        self.source = replace(source, compute=outline.text)
        self.assigned = tuple(dict.fromkeys(outline.assigned))
        self.inputs = tuple(
            name for name in dict.fromkeys(outline.read) if name not in self.assigned
        )
        #: Those that are outputs even if a call does not pass them.
        self.results = tuple(
            name for name in self.assigned if name not in outline.read or name in source.types
        )
        self.scalars = frozenset(outline.words - outline.indices)
        self._needed = [*self.inputs, *sorted(self.scalars - {"inf"})]

    def typed(self, views: Views, others: Mapping[str, Any]) -> Typed:
        """`others` has the scalars, the sizes, and None for inputs that are not read."""
        self._check_names(views, others)
        types = self._input_types(views, others)
        usual = next(
            (
                kind
                for name in self.inputs
                if views.get(name) and (kind := _element(types[name])) in _WIDE_FLOATS
            ),
            "f32",
        )
        open_outputs = [name for name in self.results if name not in types]
        types = dict.fromkeys([*self.inputs, *open_outputs], usual) | types
        types = {
            name: kind + self._shape_text(name) * ("[" not in kind) for name, kind in types.items()
        }
        for tensor in replace(self.source, types=types).signature().tensors:
            if tensor.name in open_outputs and tensor.is_whole_number:
                types[tensor.name] = types[tensor.name].replace(usual, "i32", 1)
        source = replace(self.source, types=types)
        signature = source.signature()
        given = {name: value for name, value in others.items() if name not in types}
        if unknown := sorted(given.keys() - signature.extents.keys()):
            raise self._unknown(unknown[0])
        given = {
            name: value if _is_symbol(value) else whole(name, value)
            for name, value in given.items()
        }
        return Typed(source, signature, find_sizes(signature, views, given, self._hints(views)))

    def _unknown(self, name: str) -> ArgumentError:
        return ArgumentError(f"the formula has no '{name}'; it takes {', '.join(self._needed)}")

    def _check_names(self, views: Views, others: Mapping[str, Any]) -> None:
        for name in views:
            if name in self._outline.words:
                raise ArgumentError(f"{name} must be a number; as a tensor, write it {name}[]")
            if name not in self.inputs + self.assigned:
                raise self._unknown(name)
        for name, value in others.items():
            if name in self.assigned or (name in self.inputs and value is not None):
                raise ArgumentError(f"{name} must be a tensor, not {type(value).__name__}")
        if missing := [name for name in self._needed if name not in views and name not in others]:
            raise ArgumentError(f"the formula also needs {', '.join(missing)}")

    def _input_types(self, views: Views, others: Mapping[str, Any]) -> dict[str, str]:
        types = dict(self.source.types)
        for name, view in sorted(views.items()):
            if not types.setdefault(name, type_of(view.dtype) or ""):
                raise ArgumentError(f"{name} is {view.dtype}, which no kernel takes")
        real = "f64" if "f64" in map(_element, types.values()) else "f32"
        for name in sorted(self.scalars & others.keys()):
            types.setdefault(name, scalar_type(name, others[name]) or real)
        return types

    def _shape_text(self, name: str) -> str:
        """Nothing, unless an axis has no plain subscript to take its size from."""
        accesses = [subscripts for array, subscripts in self._outline.accesses if array == name]
        plain = [next(filter(None, axis), None) for axis in zip(*accesses, strict=False)]
        axes = [str(Index(*each)) if each else f"{name}_axis{i}" for i, each in enumerate(plain)]
        return "" if all(plain) else f"[{', '.join(axes)}]"

    def _hints(self, views: Views) -> dict[str, int]:
        """A declared shape gives no size to the other subscripts of its tensor."""
        return {
            index[0]: length
            for array, subscripts in self._outline.accesses
            if array in views
            for index, length in zip(subscripts, views[array].shape, strict=False)
            if index and index[1] == 1
        }


def _element(type_: str) -> str:
    try:
        return _native.plain_type_name(type_.partition("[")[0].strip())
    except _native.Refusal as refusal:
        raise CompileError(str(refusal)) from None


def _is_symbol(value: Any) -> bool:
    """As PyTorch passes them while it traces."""
    return type(value).__name__ in ("SymInt", "SymFloat")


def scalar_type(name: str, value: Any) -> str | None:
    """None for a float, whose width follows the tensors'."""
    if isinstance(value, numbers.Integral) or type(value).__name__ == "SymInt":
        return "i32" if _is_symbol(value) or -(2**31) <= int(value) < 2**31 else "i64"
    if not isinstance(value, numbers.Real) and not _is_symbol(value):
        raise ArgumentError(f"{name} must be a number, not {type(value).__name__}")
    return None
