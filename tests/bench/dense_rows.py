"""One dense product at awkward sizes, over a range of sizes, and against a search. All modelled."""

import itertools
import random
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean

from kernels import Kernel, Refused, formula_file
from table import Table

TARGETS = ("gfx942", "gfx950")
ROWS_IN_RANGE = (1, 8, 24, 33, 65, 129, 200, 300, 450, 600, 1000, 1300, 2048, 3072, 5000, 16384)
SIDES = (16, 32, 64, 96, 128, 192, 256)


def tuned(kernel: Kernel, size: str) -> float:
    return kernel.microseconds(size, "--for-size", size)


def print_cubes(table: Table, kernel: Kernel) -> None:
    table.section("The main loop's matrix units on gfx942, at cubes", "90% busy", "busy")
    for side in range(2304, 4097, 128):
        size = f"m={side},n={side},k={side}"
        with table.attempt(size):
            model = kernel.report("run", "--model", "--size", size, "--for-size", size)["model"]
            busy = model["loop_matrix_busy"]
            table.row(str(side), f"{busy:.0%}", met=busy >= 0.9)


def print_range(table: Table, kernel: Kernel, others: str, scratch: Path) -> None:
    folder, start = scratch / f"{kernel.target}-{others}", time.monotonic()
    kernel.report("compile", "-o", str(folder), "--for-size", f"m=1..16384,{others}")
    seconds = time.monotonic() - start
    joined = Kernel(folder / "formula.toml", kernel.target)
    launch = tomllib.loads(joined.file.read_text())["launch"]
    variants = len({each.get("when") for each in [launch, *launch.get("then", [])]})
    worst = max(joined.microseconds(size) / tuned(kernel, size)
                for size in (f"m={m},{others}" for m in ROWS_IN_RANGE))
    table.row(f"{kernel.target} {others}", f"{worst:.2f}", str(variants), f"{seconds:.2f}",
              met=worst <= 1.15 and variants <= 8 and seconds < 0.5)


def searched(kernel: Kernel, m: int, n: int, size: str) -> float:
    """The best of the tiles that the output can fill, each with the waves and splits that suit."""
    def attempt(tile: tuple[int, int]) -> float:
        depth = 256 if sum(tile) <= 64 else 128 if sum(tile) <= 128 else 64
        with suppress(Refused):
            return tuned(kernel.having(f"ChooseTiling.tile={[*tile, depth]}"), size)
        return float("inf")

    tiles = [(a, b) for a, b in itertools.product(SIDES, SIDES)
             if a < 2 * max(m, 16) and b < 2 * n and 4000 * a * b > m * n and b <= 8 * a <= 32 * b]
    with ThreadPoolExecutor(2) as pool:
        return min(pool.map(attempt, tiles))


def print_search(table: Table, kernels: list[Kernel], seed: int) -> None:
    table.section("ChooseTiling's time on random shapes, over that of others",
                  "1.05 of a search, and 1.00 of no --for-size", "search", "untuned")
    draw, losses = random.Random(seed), []
    for kernel in kernels * 6:
        m = round(2 ** draw.uniform(0, 13))
        n, k = (128 * round(2 ** draw.uniform(2, 7)) for _ in range(2))
        size = f"m={m},n={n},k={k}"
        with table.attempt(size):
            own = tuned(kernel, size)
            losses.append(max(own / searched(kernel, m, n, size), 1))
            plain = own / kernel.microseconds(size)
            table.row(f"{kernel.target} {m}x{n}x{k}", f"{losses[-1]:.2f}", f"{plain:.2f}",
                      met=losses[-1] <= 1.05 and plain <= 1.005)
    table.row("geometric mean", f"{geometric_mean(losses):.2f}")


def print_dense_rows(table: Table, settings: list[str], seed: int, scratch: Path) -> None:
    file = formula_file(scratch, "D[m,n] = sum(A[m,k] * B[n,k])", dict.fromkeys("ABD", "bf16"))
    kernels = [Kernel(file, target).having(*settings) for target in TARGETS]
    print_cubes(table, kernels[0])
    table.section("One kernel for m=1..16384, over one for each m",
                  "1.15 at worst, 8 variants, half a second", "worst", "variants", "seconds")
    for kernel, others in itertools.product(kernels, ("n=10240,k=8192", "n=4096,k=4096")):
        with table.attempt(others):
            print_range(table, kernel, others, scratch)
    print_search(table, kernels, seed)
