"""Formulas beyond one product, each beside a plain one that does the same work. All modelled."""

from dataclasses import dataclass
from pathlib import Path

from kernels import Kernel, formula_file, shipped
from table import Table

TARGET = "gfx942"
ALIGNED = "assume = { align = 16, multiple_of = { k = 64 } }"


@dataclass(frozen=True)
class Formula:
    compute: str
    types: str  # of A, B, C and D in turn; the last goes for the rest
    more: str = ""

    def kernel(self, scratch: Path) -> Kernel:
        kinds = self.types.split()
        names = [name for name in "ABCD" if f"{name}[" in self.compute]
        types = {name: kinds[min(i, len(kinds) - 1)] for i, name in enumerate(names)}
        return Kernel(formula_file(scratch, self.compute, types, self.more), TARGET)


@dataclass(frozen=True)
class Row:
    name: str
    kernel: str | Formula
    size: str
    plain: Formula
    plain_size: str
    at_most: float | None


def product(types: str, more: str = "") -> Formula:
    return Formula("D[m,n] = sum(A[m,k] * B[n,k])", types, more)


def norm(name: str, bytes_moved: int) -> Row:
    """`bytes_moved` is for each element. The target is 90% of a copy's bandwidth."""
    copy = Formula("D[i] = A[i]", "bf16", "assume.align = 16")
    return Row(name, name, "m=16384,k=8192", copy, f"i={16384 * 8192 * bytes_moved // 4}", 1 / 0.9)


BATCHED = Formula("D[b,m,n] = sum(A[b,m,k] * B[k,n])", "bf16")
GRADIENT = Formula("D[n,k] = sum(A[b,m,k] * B[b,m,n])", "bf16")
ADDITION = Formula("D[i] = A[i] + B[i]", "f32")
CUBE = "m=4096,n=4096,k=4096"

ROWS = [
    norm("add_rmsnorm", 8), norm("layernorm", 8), norm("softmax", 4), norm("rmsnorm_fp8", 3),
    Row("swiglu", "swiglu", "m=4096,n=14336,k=4096",
        product("bf16", ALIGNED), "m=4096,n=28672,k=4096", 1.05),
    Row("conv3x3", "conv3x3", "b=32,p=56,q=56,o=256,c=256",
        product("f16", ALIGNED), "m=100352,n=256,k=2304", 1.25),
    Row("gemm_amax", "gemm_amax", CUBE, product("bf16", ALIGNED), CUBE, None),
    Row("weight_gradient", "weight_gradient", "b=8,m=1024,n=4096,k=4096",
        product("bf16", ALIGNED), "m=4096,n=4096,k=8192", None),
    Row("batches of one row", BATCHED, "b=384,m=1,n=4096,k=4096",
        BATCHED, "b=1,m=384,n=4096,k=4096", 1.1),
    Row("two summed indices", GRADIENT, "b=512,m=4,n=4096,k=4096",
        GRADIENT, "b=1,m=2048,n=4096,k=4096", 1.15),
    Row("a chain of three", Formula("D[i,l] = sum(A[i,j] * B[j,k] * C[k,l])", "f32"),
        "i=1024,j=1024,k=1024,l=1024",
        Formula("D[i,k] = sum(A[i,j] * B[j,k])", "f32"), "i=1024,j=1024,k=1024", 2.4),
    Row("sums that come apart", Formula("D[l] = sum(A[n,l,p] * B[n,l,q])", "f32"),
        "n=100,l=100,p=100,q=100", ADDITION, "i=1000000", 4),
    Row("tiny products", Formula("D[b,i,f] = sum(A[b,i,c] * B[b,i,c,f])", "f32"),
        "b=10000,i=100,c=1,f=3", ADDITION, "i=2333333", 3),
    Row("a weighted sum of rows", Formula("D[m,n] = sum(A[m,j] * B[m,j,n])", "f32 bf16"),
        "m=8192,j=8,n=7168", Formula("D[i] = B[i]", "bf16"), "i=264241152", 1.15),
]


def print_formula_rows(table: Table, settings: list[str], scratch: Path) -> None:
    def time(source: str | Formula, size: str, tuned: bool) -> float:
        kernel = shipped(source, TARGET) if isinstance(source, str) else source.kernel(scratch)
        return kernel.having(*settings).microseconds(size, *(["--for-size", size] if tuned else []))

    table.section(f"Modelled time on {TARGET}, over that of a plain formula of the same work",
                  "as given, with --for-size", "--for-size", "at most", "default")
    for row in ROWS:
        with table.attempt(row.name):
            tuned, default = (time(row.kernel, row.size, tuned) /
                              time(row.plain, row.plain_size, tuned) for tuned in (True, False))
            table.row(row.name, f"{tuned:.2f}", f"{row.at_most:.2f}" if row.at_most else "",
                      f"{default:.2f}", met=tuned <= row.at_most if row.at_most else None)
