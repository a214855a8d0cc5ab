"""Quantised kernels, each beside a plain one with the same sizes. All modelled, with --for-size."""

from dataclasses import dataclass
from pathlib import Path

from kernels import Kernel, formula_file, shipped
from table import Table

TARGETS = ("gfx942", "gfx950")
OWN_FP8 = {"gfx942": "e4m3fnuz", "gfx950": "e4m3"}


@dataclass(frozen=True)
class Formula:
    compute: str
    types: str  # "A=bf16 B=fp8", where fp8 is the target's own

    def kernel(self, target: str, scratch: Path) -> Kernel:
        pairs = (entry.split("=") for entry in self.types.replace("fp8", OWN_FP8[target]).split())
        return Kernel(formula_file(scratch, self.compute, dict(pairs)), target)


@dataclass(frozen=True)
class Row:
    name: str
    kernel: str | Formula
    plain: Formula
    size: str
    at_most: tuple[float | None, float | None] = (None, None)  # for each target


def product(kind: str) -> Formula:
    return Formula("D[m,n] = sum(A[m,k] * B[n,k])", f"A={kind} B={kind} D=bf16")


def quantised(value: str, types: str) -> Formula:
    return Formula(f"T[m,n] = {value}\nS[m,n/32] = e8m0(exp2(floor(log2(max(n: abs(T[m,n])))) - 2))"
                   "\nQ[m,n] = T[m,n] / S[m,n/32]", f"{types} S=e8m0 Q=e2m1")


NORM = "X[m,n] * rsqrt(mean(n: X[m,n]^2) + 1e-5)"
CUBE = "m=4096,n=4096,k=4096"
ROWS = [
    Row("block fp8", Formula("D[m,n] = sum(A[m,k] * SA[m,k/128] * B[n,k] * SB[n/128,k/128])",
                             "A=fp8 B=fp8 SA=f32 SB=f32 D=bf16"),
        product("fp8"), "m=4096,n=7168,k=16384", (1.2, 1.25)),
    *(Row(f"{name}, m={m}", name, product("bf16"), f"m={m},n=28672,k=8192", (most, most))
      for name in ("gemm_int4_weights", "gemm_mxfp4_weights")
      for m, most in [(16, 0.45), (4096, 1.15)]),
    Row("i8 weights with zero points",
        Formula("D[m,n] = sum(A[m,k] * (Q[n,k] - Z[n,k/128]) * S[n,k/128])",
                "A=f16 Q=i8 Z=i8 S=f16 D=f16"),
        product("f16"), "m=16,n=10240,k=8192", (0.65, None)),
    Row("i8 with rows' zero points",
        Formula("D[m,n] = sum((A[m,k] - Z[m]) * B[n,k])", "A=i8 Z=i8 B=i8 D=bf16"),
        product("i8"), CUBE),
    Row("a product into MXFP4", quantised("sum(A[m,k] * B[n,k])", "A=bf16 B=bf16"),
        product("bf16"), CUBE),
    Row("a norm into MXFP4", quantised(NORM, "X=bf16"),
        Formula(f"Y[m,n] = {NORM}", "X=bf16 Y=bf16"), "m=16384,n=8192"),
]


def print_quantised_rows(table: Table, settings: list[str], scratch: Path) -> None:
    def time(source: str | Formula, target: str, size: str) -> float:
        kernel = (shipped(source, target) if isinstance(source, str)
                  else source.kernel(target, scratch))
        return kernel.having(*settings).microseconds(size, "--for-size", size)

    for number, target in enumerate(TARGETS):
        table.section(f"Modelled time on {target}, over that of a plain formula", "as given",
                      "ratio", "at most")
        for row in ROWS:
            with table.attempt(row.name):
                ratio = time(row.kernel, target, row.size) / time(row.plain, target, row.size)
                most = row.at_most[number]
                table.row(row.name, f"{ratio:.2f}", f"{most:.2f}" if most else "",
                          met=ratio <= most if most else None)

    size = "m=8192,n=8192,k=8192"
    table.section("MXFP4's main loop on gfx950 at 8192 cubed, modelled", "as given",
                  "busy", "at least")
    for name, least in [("gemm_mxfp4", 0.9), ("gemm_mxfp4_shuffled", 0.98)]:
        with table.attempt(name):
            report = shipped(name, "gfx950").having(*settings).report(
                "run", "--model", "--size", size, "--for-size", size)
            busy = report["model"]["loop_matrix_busy"]
            table.row(name, f"{busy:.0%}", f"{least:.0%}", met=busy >= least)
