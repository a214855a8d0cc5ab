"""What a kernel takes: its tensors, scalars and sizes."""

import math
from typing import Any, NamedTuple


class Index(NamedTuple):
    name: str
    divisor: int = 1

    def __str__(self) -> str:
        return self.name if self.divisor == 1 else f"{self.name}/{self.divisor}"


class Tensor(NamedTuple):
    name: str
    type: str
    bits: int
    indices: tuple[Index, ...]  #: its shape
    axis_names: tuple[str, ...]
    align: int
    is_output: bool
    is_partial: bool  #: a call may leave some of it unwritten
    is_whole_number: bool  #: the value that it is assigned

    def __str__(self) -> str:
        return f"{self.name}[{','.join(map(str, self.indices))}]"

    def stride_name(self, axis: int) -> str:
        return f"stride({self.name}, {self.axis_names[axis]})"

    def group(self, size: int = 1) -> int:
        """The fewest elements that make a multiple of so many bytes."""
        return math.lcm(self.bits, 8 * size) // self.bits

    def packing(self, axis: int) -> tuple[int, int]:
        """Along an axis, so many of the formula's elements lie in so many of the caller's."""
        if axis < len(self.indices) - 1:
            return 1, 1
        return self.group(), self.group() * min(self.bits, 8) // 8


class Signature:
    def __init__(self, described: dict[str, Any]) -> None:
        self.tensors = [
            Tensor(
                **entry
                | {
                    "indices": tuple(Index(*each) for each in entry["indices"]),
                    "axis_names": tuple(entry["axis_names"]),
                }
            )
            for entry in described["tensors"]
        ]
        self.scalars: dict[str, str] = described["scalars"]
        #: Each name that a size goes by, and what it equals.
        self.extents = {name: Index(*extent) for name, extent in described["extents"].items()}
        #: Each size, and a number that divides it.
        self.sizes: dict[str, int] = {name: step for name, (step, _) in described["sizes"].items()}
        self.fixed: dict[str, int] = {
            name: size for name, (_, size) in described["sizes"].items() if size is not None
        }
