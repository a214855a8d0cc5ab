"""Our kernels beside AMD's hand-written ones from a ROCm/aiter checkout. All times are modelled."""

import json
import statistics
import struct
import subprocess
from collections.abc import Callable
from pathlib import Path

from aiter import Checkout, Choice
from kernels import Failed, Kernel, formula_file, shipped
from measured import Measurement, on_all_cores, thinned
from table import Table

PRODUCT = "m=100,n=512,k=1024"
HEADS = "b=1,h=2,q=512,t=512"
CHECKED = [
    (Choice("gfx950", "bf16gemm_bf16_tn_256x256"), PRODUCT),
    (Choice("gfx950", "bf16gemm_fp32bf16_tn_64x64_pf3_splitk"), PRODUCT),
    (Choice("gfx950", "bf16gemm_fp32bf16_tn_32x64_splitk_clean", 4, "f32"), PRODUCT),
    (Choice("gfx950", "f4gemm_bf16_per1x32Fp4_BpreShuffle_256x256"), PRODUCT),
    (Choice("gfx950", "fp8gemm_bf16_blockscale_BpreShuffle_64x128"), PRODUCT),
    (Choice("gfx950", "fwd_hd128_bf16"), HEADS),
    (Choice("gfx950", "fwd_hd128_bf16_causal"), HEADS),
    (Choice("gfx942", "bf16gemm_fp32bf16_tn_48x64_splitk_clean", 2), PRODUCT),
    (Choice("gfx942", "I8gemm_bf16_perTokenI8_BpreShuffle_112x256"), PRODUCT),
    (Choice("gfx942", "I8gemm_bf16_perTokenI8_BpreShuffle_32x128", 2), PRODUCT),
    (Choice("gfx942", "fp8gemm_bf16_blockscale_BpreShuffle_128x128"), PRODUCT),
    (Choice("gfx942", "fwd_hd128_bf16_rtna"), HEADS),
    (Choice("gfx942", "fwd_hd128_bf16_causal_rtna"), HEADS),
]
# Most of AMD's kernels round their results in a way of their own: by this much of the largest.
ROUNDING = 2**-6

# Without a table of measurements, AMD's largest tile of each family stands for it at this size.
CUBE = 4096
LARGEST = [("MI355X", Choice("gfx950", "bf16gemm_bf16_tn_256x256")),
           ("MI355X", Choice("gfx950", "f4gemm_bf16_per1x32Fp4_BpreShuffle_256x256")),
           ("MI355X", Choice("gfx950", "fp8gemm_bf16_blockscale_BpreShuffle_128x128")),
           ("MI300X", Choice("gfx942", "I8gemm_bf16_perTokenI8_BpreShuffle_112x256")),
           ("MI300X", Choice("gfx942", "fp8gemm_bf16_blockscale_BpreShuffle_128x128"))]
SHAPES_OF_EACH = 100


def label(choice: Choice) -> str:
    if choice.name.startswith("fwd"):
        return f"{choice.processor} {'causal ' if 'causal' in choice.name else ''}attention"
    split = f" / {choice.split}" if choice.split > 1 else ""
    return "{} {} {}x{}{}".format(choice.processor, choice.family, *choice.tile, split)


def largest_in(file: Path) -> float:
    """Of a .npy file of float32."""
    data = file.read_bytes().partition(b"\n")[2]
    return float(max(abs(value) for (value,) in struct.iter_unpack("<f", data)))


def print_check(table: Table, kernel: Kernel, name: str, size: str, scratch: Path) -> None:
    output = f"{'O' if size == HEADS else 'D'}={scratch / 'out.npy'}"
    command = kernel.command("run", "--json", "--size", size, "--output", output)
    report = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)
    if "error" in report:
        raise Failed(report["error"]["message"])
    kinds = sorted({finding["kind"] for finding in report["findings"]})
    error = report["check"]["real"]["max_error"] / largest_in(scratch / "out.npy")
    off = "rounded" if error <= ROUNDING else "racy" if "lds_race" in kinds else "wrong"
    values = "right" if report["check"]["mismatches"] == 0 else off
    table.row(name, values, f"{error:.1e}", met=values != "wrong", note=", ".join(kinds))


def our_product(row: Measurement, scratch: Path) -> Kernel:
    """The same result, from operands in their plain layouts."""
    fp8 = row.choice.fp8
    compute, types = {
        "bf16gemm": ("sum(A[m,k] * B[n,k])", {"A": "bf16", "B": "bf16"}),
        "I8gemm": ("SA[m] * SB[n] * sum(A[m,k] * B[n,k]) + Bias[n]",
                   {"A": "i8", "B": "i8", "SA": "f32", "SB": "f32", "Bias": "f32"}),
        "fp8gemm": ("sum(A[m,k] * SA[m,k/128] * B[n,k] * SB[n/128,k/128]) + Bias[n]",
                    {"A": fp8, "B": fp8, "SA": "f32", "SB": "f32", "Bias": "f32"}),
        "f4gemm": ("sum(A[m,k] * SA[m,k/32] * B[n,k] * SB[n,k/32])",
                   {"A": "e2m1", "B": "e2m1", "SA": "e8m0", "SB": "e8m0"}),
    }[row.choice.family]
    step = next(step for step in (256, 128, 64, 32) if row.k % step == 0)
    more = f"assume = {{ align = {{ A = 16, B = 16, D = 16 }}, multiple_of = {{ k = {step} }} }}"
    file = formula_file(scratch, f"D[m,n] = {compute}", {**types, "D": row.choice.output}, more)
    return Kernel(file, row.product)


def print_products(table: Table, checkout: Checkout, rows: list[Measurement],
                   settings: list[str]) -> None:
    def print_row(name: str, own: list[Measurement], make: Callable[[Measurement], Kernel]) -> None:
        def speed(row: Measurement) -> float:
            ours = make(row).having(*settings)
            return (checkout.microseconds(row.choice, row.product, row.m, row.n, row.k) /
                    ours.microseconds(row.size, "--for-size", row.size))

        with table.attempt(name):
            speeds = on_all_cores(speed, thinned(own, SHAPES_OF_EACH))
            mean = statistics.geometric_mean(speeds)
            table.row(name, str(len(speeds)),
                      *(f"{figure:.2f}" for figure in (mean, min(speeds), max(speeds))),
                      met=mean >= 1)

    table.section("Modelled speed of our products with --for-size, over that of aiter's",
                  "at least 1 in the geometric mean", "shapes", "mean", "least", "most")
    for product, family in sorted({(row.product, row.choice.family) for row in rows}):
        own = [row for row in rows if (row.product, row.choice.family) == (product, family)]
        print_row(f"{product} {family}", own, lambda row: our_product(row, checkout.scratch))
        if family == "f4gemm":
            print_row(f"{product} {family}, shuffled", [row for row in own if row.k % 256 == 0],
                      lambda row: shipped("gemm_mxfp4_shuffled", row.product))


def print_aiter_rows(table: Table, checkout: Checkout, measurements: list[Measurement],
                     settings: list[str]) -> None:
    table.section("AMD's kernels in the emulator, with their findings",
                  "the formula's values, but for their own rounding or a race", "values", "error")
    for choice, size in CHECKED:
        with table.attempt(label(choice)):
            print_check(table, checkout.kernel(choice), label(choice), size, checkout.scratch)
    rows = [row for row in measurements if row.choice.is_aiters and checkout.has(row.choice)]
    cubes = [Measurement(product, choice, CUBE, CUBE, CUBE, 0, "") for product, choice in LARGEST]
    print_products(table, checkout, rows or cubes, settings)
