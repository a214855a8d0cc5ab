"""Kernel files for the code objects of a ROCm/aiter checkout: what each computes, and its launch.

Each argument has a slot of 16 bytes. All tensors are dense.
"""

import csv
import functools
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from kernels import Failed, Kernel, formula_file, written

Arguments = list[tuple[str, str]]  # the type and the value of each slot


def pointers(*names: str) -> Arguments:
    return [("ptr", name) for name in names]


def counts(*values: str | int) -> Arguments:
    return [("u32", str(value)) for value in values]


@dataclass(frozen=True)
class Call:
    compute: str
    types: dict[str, str]
    grid: list[str]
    arguments: Arguments
    multiples: dict[str, int] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    threads: int = 256
    flags: tuple[str, ...] = ()  # that `run` needs for it

    def text(self, code: Path, symbol: str, processor: str) -> str:
        def table(entries: dict[str, str] | dict[str, int]) -> str:
            return "{" + ", ".join(f"{key} = {json.dumps(entries[key])}" for key in entries) + "}"

        arguments = [f'{{ offset = {16 * slot}, type = "{kind}", value = "{value}" }}'
                     for slot, (kind, value) in enumerate(self.arguments)]
        return "\n".join([
            "name = 'aiter'", f"compute = {json.dumps(self.compute)}",
            f"types = {table(self.types)}", f"sizes = {table(self.sizes)}",
            f"assume = {{ dense = true, multiple_of = {table(self.multiples)} }}",
            "[launch]", f"target = '{processor}'",
            f"code = {json.dumps(str(code), ensure_ascii=False)}", f"symbol = '{symbol}'",
            f"workgroup = [{self.threads}]", f"grid = {json.dumps(self.grid)}",
            f"arguments = [{', '.join(arguments)}]", ""])


@dataclass(frozen=True)
class Choice:
    """A code object, by its file's stem, and how it is called."""

    processor: str
    name: str
    split: int = 1
    output: str = "bf16"
    group: int = 1  # query heads for each key head

    @property
    def family(self) -> str:
        return self.name.partition("_")[0]

    @property
    def is_aiters(self) -> bool:
        return self.family in FAMILIES

    @property
    def tile(self) -> tuple[int, int]:
        rows, columns = re.findall(r"_(\d+)x(\d+)", self.name)[-1]
        return int(rows), int(columns)

    @property
    def fp8(self) -> str:
        return "e4m3" if self.processor == "gfx950" else "e4m3fnuz"

    @property
    def needs_zeros(self) -> bool:
        """Whether the host must first clear the output, to which the parts of a sum are added."""
        return self.is_aiters and self.split > 1 and not self.name.endswith("_clean")


def shuffled(run: int) -> str:
    """Sixteen rows of B take turns, `run` elements at a time."""
    return f"B[n/16, k/{run}, n%16, k%{run}]"


def shuffled_type(element: str, run: int) -> str:
    return f"{element}[n/16, k/{run}, 16, {run}]"


def blas_arguments(row_of_d: str, row: str) -> Arguments:
    return [*pointers("D", "0", "A", "B"), ("f32", "1.0"), ("f32", "0.0"),
            *counts(row_of_d, 0, row_of_d, 0, row, 0, row, 0, "m", "n", "k")]


def bf16_product(choice: Choice) -> Call:
    rows, columns = choice.tile
    is_shuffled = "shuffle" in choice.name
    compute = f"D[m,n] = sum(k: A[m,k] * {shuffled(8) if is_shuffled else 'B[n,k]'})"
    types = {"A": "bf16", "B": shuffled_type("bf16", 8) if is_shuffled else "bf16",
             "D": choice.output}
    # The parts of a split sum meet at a counter, which they find and leave at zero.
    has_flags = choice.name.endswith("_clean")
    if has_flags:
        compute += "\nFlags[tile] = 0"
        types["Flags"] = "i32"
    is_narrow = choice.output == "bf16"
    arguments = [*blas_arguments("2 * n" if is_narrow else "4 * n", "2 * k"),
                 *counts(choice.split, int(is_narrow)), *pointers("0"), *counts(0),
                 *pointers("Flags" if has_flags else "0")]
    return Call(compute, types, [f"n / {columns}", f"ceil_div(m, {rows})", str(choice.split)],
                arguments, {"n": columns, "k": 64}, {"tile": 1024} if has_flags else {},
                flags=("--fill=Flags=0",) if has_flags else ())


def fp4_product(choice: Choice) -> Call:
    rows, columns = choice.tile

    def scales(name: str, row: str) -> str:
        return f"{name}[{row}/32, k/256, k/32%4, {row}%16, k/128%2*2 + {row}/16%2]"

    return Call(f"D[m,n] = sum(k: A[m,k] * {scales('SA', 'm')} * {shuffled(32)} * "
                f"{scales('SB', 'n')})",
                {"A": "e2m1", "B": shuffled_type("e2m1", 32), "D": "bf16",
                 "SA": "e8m0[m/32, k/256, 4, 16, 4]", "SB": "e8m0[n/32, k/256, 4, 16, 4]"},
                [f"ceil_div(n, {columns})", f"ceil_div(m, {rows})"],
                [*blas_arguments("n", "k"), *pointers("SA", "SB"),
                 *counts("ceil_div(k, 256) * 8", 0, "ceil_div(k, 256) * 8", 0, 0)],
                {"n": 16, "k": 32})


def byte_product(choice: Choice, compute: str, types: dict[str, str], *more: str) -> Call:
    rows, columns = choice.tile
    return Call(f"D[m,n] = {compute} + Bias[n]",
                {**types, "SA": "f32", "SB": "f32", "Bias": "f32", "D": "bf16"},
                [f"n / {columns} * {choice.split}", f"ceil_div(m, {rows})"],
                [*pointers("D", "A", "B", "SA", "SB", "Bias"),
                 *counts("m", "n", "k", "k", "k", "2 * n", choice.split, *more)],
                {"n": columns, "k": 128}, flags=("--fill=D=0",) if choice.needs_zeros else ())


def i8_product(choice: Choice) -> Call:
    return byte_product(choice, f"SA[m] * SB[n] * sum(k: A[m,k] * {shuffled(16)})",
                        {"A": "i8", "B": shuffled_type("i8", 16)})


def fp8_product(choice: Choice) -> Call:
    return byte_product(choice, f"sum(k: A[m,k] * SA[k/128,m] * {shuffled(16)} * SB[n/128,k/128])",
                        {"A": choice.fp8, "B": shuffled_type(choice.fp8, 16)},
                        "m", "n / 128", "k / 128")


def attention_formula(is_causal: bool, group: int = 1) -> str:
    over = "t if t <= q + size(t) - size(q)" if is_causal else "t"
    head = f"h/{group}" if group > 1 else "h"
    return (f"S[b,h,q,t] = scale * sum(d: Q[b,q,h,d] * K[b,t,{head},d])\n"
            f"P[b,h,q,t] = exp(S[b,h,q,t] - max({over}: S[b,h,q,t]))\n"
            f"O[b,q,h,e] = sum({over}: bf16(P[b,h,q,t]) * V[b,t,{head},e])"
            f" / sum({over}: P[b,h,q,t])")


def attention(choice: Choice) -> Call:
    is_causal = "causal" in choice.name

    def strides(tokens: str, heads: str) -> list[str]:
        return [f"256 * {heads}", "256", f"256 * {heads} * {tokens}"]

    token, head, batch = strides("q", "h")
    keys = strides("t", f"(h / {choice.group})")
    order = "select(h % 8 != 0 || q > 16384, 3, 5)" if is_causal else "5"
    # A causal workgroup takes one tile from each end of the queries.
    return Call(attention_formula(is_causal, choice.group),
                {"Q": "bf16", "K": "bf16", "V": "bf16", "O": "bf16", "scale": "f32"},
                [f"ceil_div(q, {512 if is_causal else 256})", "h", "b"],
                [*pointers("O", "Q", "K", "V", "0"), ("f32", "scale"),
                 *counts("q", token, f"256 * {token}", head, batch, choice.group, *keys, order, 0,
                         "t", 128, 128, "h", *keys, token, head, batch),
                 *pointers("0", "0"), *counts(0), *pointers(*["0"] * 5), *counts(*[0] * 6)],
                {"h": choice.group}, {"d": 128, "e": 128}, threads=512,
                flags=("--arg=scale=0.125",))


# By the start of a code object's name: its folder, and how to call it.
FAMILIES = {"bf16gemm": ("bf16gemm", bf16_product), "f4gemm": ("f4gemm", fp4_product),
            "I8gemm": ("i8gemm", i8_product), "fp8gemm": ("fp8gemm_blockscale", fp8_product),
            "fwd": ("fmha_v3_fwd", attention)}


@functools.cache
def symbols_in(folder: Path) -> dict[str, str]:
    return {Path(row["co_name"]).stem: row["knl_name"] for listing in folder.glob("*.csv")
            for row in csv.DictReader(listing.read_text().splitlines())}


@dataclass(frozen=True)
class Checkout:
    root: Path
    scratch: Path
    others: Path | None = None  # a folder with NAME.toml for kernels that aiter lacks

    def folder(self, choice: Choice) -> Path:
        return self.root / "hsa" / choice.processor / FAMILIES[choice.family][0]

    def symbol(self, choice: Choice) -> str | None:
        return symbols_in(self.folder(choice)).get(choice.name) if choice.is_aiters else None

    def other_file(self, choice: Choice) -> Path | None:
        file = self.others / f"{choice.name}.toml" if self.others else None
        return file if file and file.is_file() else None

    def has(self, choice: Choice) -> bool:
        return bool(self.symbol(choice) or self.other_file(choice))

    def kernel(self, choice: Choice, product: str = "") -> Kernel:
        target = product or choice.processor
        if other := self.other_file(choice):
            return Kernel(other, target)
        symbol = self.symbol(choice)
        if symbol is None:
            raise Failed(f"{self.root} has no {choice.name} for {choice.processor}")
        folder = self.folder(choice)
        code = (folder / "MI300" if (folder / "MI300").is_dir() else folder) / f"{choice.name}.co"
        call = FAMILIES[choice.family][1](choice)
        file = written(self.scratch, call.text(code.resolve(), symbol, choice.processor))
        return Kernel(file, target, flags=call.flags)

    def microseconds(self, choice: Choice, product: str, m: int, n: int, k: int) -> float:
        """Modelled, with the kernel that clears the output where one is needed."""
        time = self.kernel(choice, product).microseconds(f"m={m},n={n},k={k}")
        if choice.needs_zeros:
            file = formula_file(self.scratch, "D[i] = 0", {"D": choice.output},
                                "assume = { align = 16, multiple_of = { i = 128 } }")
            time += Kernel(file, product).microseconds(f"i={m * n}")
        return time
