"""A table of times that AMD measured for its own kernels. docs/model.md gives its columns."""

import csv
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from pathlib import Path
from typing import TypeVar

from aiter import Choice

PRODUCTS = {("gfx950", "256"): "MI355X", ("gfx942", "304"): "MI300X", ("gfx942", "80"): "MI308X",
            ("gfx942", "228"): "MI300A"}
COLUMNS = ("gfx", "compute_units", "kernel", "m", "n", "k", "split", "out", "measured_us")

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Measurement:
    product: str
    choice: Choice
    m: int
    n: int
    k: int
    microseconds: float
    kind: str  # such as compute, memory or short

    @property
    def size(self) -> str:
        return f"m={self.m},n={self.n},k={self.k}"

    @property
    def is_held_out(self) -> bool:
        """No parameter of the model was fitted to a row with this n and k."""
        return zlib.crc32(f"{self.n},{self.k}".encode()) % 4 == 0


def read_row(row: dict[str, str]) -> Measurement:
    if missing := [column for column in COLUMNS if not row.get(column)]:
        raise ValueError(f"it has no {missing[0]}")
    product = PRODUCTS.get((row["gfx"], row["compute_units"]))
    if product is None:
        raise ValueError(f"no {row['gfx']} with {row['compute_units']} compute units is known")
    if not float(row["measured_us"]) > 0:
        raise ValueError("its measured_us is not above 0")
    choice = Choice(row["gfx"], row["kernel"], max(int(row["split"]), 1), row["out"])
    return Measurement(product, choice, int(row["m"]), int(row["n"]), int(row["k"]),
                       float(row["measured_us"]), row.get("class") or "other")


def read_measurements(path: Path) -> list[Measurement]:
    """`path` is the table, or a folder that has it as named-kernels.csv."""
    file = path / "named-kernels.csv" if path.is_dir() else path
    with file.open(encoding="utf-8-sig", newline="") as text:
        reader = csv.DictReader(text)
        try:
            return [read_row(row) for row in reader]
        except ValueError as error:
            raise ValueError(f"{file}:{reader.line_num}: {error}") from None


def thinned(items: list[Item], count: int) -> list[Item]:
    """At most `count`, evenly spread."""
    count = min(count, len(items))
    return [items[i * len(items) // count] for i in range(count)]


def on_all_cores(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(work, items))
