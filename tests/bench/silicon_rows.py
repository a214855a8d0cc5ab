"""How near the timing model comes to the times that AMD measured for its own kernels."""

import statistics
from dataclasses import replace

from aiter import Checkout
from measured import Measurement, on_all_cores, thinned
from table import Table

MEDIAN, NINE_IN_TEN, CLASS_MEDIAN = 0.08, 0.20, 0.12
# Kernels whose modelled times are closer than this are a tie, as they would be when measured.
TIE = 0.02
WINNER_SHAPES = 200


def modelled(checkout: Checkout, row: Measurement) -> float:
    return checkout.microseconds(row.choice, row.product, row.m, row.n, row.k)


def print_errors(table: Table, name: str, ratios: list[float], *, is_class: bool) -> None:
    errors = sorted(abs(ratio - 1) for ratio in ratios)
    median, most = statistics.median(errors), errors[(9 * len(errors) - 1) // 10]
    table.row(name, str(len(ratios)), f"{statistics.median(ratios) - 1:+.1%}", f"{median:.1%}",
              f"{most:.1%}",
              met=median <= CLASS_MEDIAN if is_class else median <= MEDIAN and most <= NINE_IN_TEN)


def print_accuracy(table: Table, title: str, ratios: dict[Measurement, float]) -> None:
    table.section(f"Modelled time against measured, {title}",
                  f"{MEDIAN:.0%} in the median and {NINE_IN_TEN:.0%} for nine in ten; "
                  f"{CLASS_MEDIAN:.0%} in the median of each class",
                  "rows", "bias", "median", "nine in ten")
    for product in sorted({row.product for row in ratios}):
        own = {row: ratio for row, ratio in ratios.items() if row.product == product}
        print_errors(table, product, list(own.values()), is_class=False)
        for kind in sorted({row.kind for row in own}):
            print_errors(table, f"  {kind}", [own[row] for row in own if row.kind == kind],
                         is_class=True)


def print_winners(table: Table, checkout: Checkout, rows: list[Measurement]) -> None:
    """A row names the fastest of the kernels that AMD tried. For fp4, all suit every shape."""
    fp4 = [row for row in rows if row.choice.family == "f4gemm"]
    rivals = sorted({row.choice.name for row in fp4})
    shapes = thinned([row for row in fp4 if row.is_held_out] or fp4, WINNER_SHAPES)

    def behind(row: Measurement) -> float:
        times = {name: modelled(checkout, replace(row, choice=replace(row.choice, name=name)))
                 for name in rivals}
        return times[row.choice.name] / min(times.values()) - 1

    gaps = on_all_cores(behind, shapes)
    if not gaps:
        return
    table.section(f"Shapes at which the model picks silicon's winner of {len(rivals)} fp4 kernels",
                  "four in five", "shapes", "share")
    for name, tie in (("outright", 0), (f"or ties within {TIE:.0%}", TIE)):
        share = sum(gap <= tie for gap in gaps) / len(gaps)
        table.row(name, str(len(gaps)), f"{share:.1%}", met=share >= 0.8)


def print_silicon_rows(table: Table, checkout: Checkout, rows: list[Measurement]) -> None:
    known = [row for row in rows if checkout.has(row.choice)]
    if len(known) < len(rows):
        print(f"\n{len(rows) - len(known)} rows are left out: their kernel is not at hand.")
    with table.attempt("the model on AMD's kernels"):
        times = on_all_cores(lambda row: modelled(checkout, row), known)
        ratios = {row: time / row.microseconds for row, time in zip(known, times, strict=True)}
        print_accuracy(table, "on all rows", ratios)
        print_accuracy(table, "on the (n, k) pairs that were held out of the fit",
                       {row: ratio for row, ratio in ratios.items() if row.is_held_out})
        print_winners(table, checkout, known)
