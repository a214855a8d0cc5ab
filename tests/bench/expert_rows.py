"""Grouped products beside one dense product of as many rows. All modelled, with --for-size."""

import random
from itertools import accumulate
from pathlib import Path
from typing import Any

from kernels import integer_input, shipped
from table import Table

TARGETS = ("gfx942", "gfx950")
WEIGHTS = "n=2048,k=4096"
USUAL_ROWS = 1024


def uneven_starts(groups: int) -> list[int]:
    """Each group has from half to one and a half times the usual rows."""
    draw = random.Random(1)
    ends = list(accumulate(draw.uniform(0.5, 1.5) for _ in range(groups)))
    return [0, *(round(end / ends[-1] * groups * USUAL_ROWS) for end in ends)]


def grouped_model(target: str, starts: list[int], settings: list[str], scratch: Path) -> Any:
    size = f"m={starts[-1]},g={len(starts) - 1},bounds={len(starts)},{WEIGHTS}"
    return shipped("experts_grouped", target).having(*settings).report(
        "run", "--model", "--size", size, "--for-size", size,
        integer_input(scratch, "Start", starts, (len(starts),)))["model"]


def print_expert_rows(table: Table, settings: list[str], scratch: Path) -> None:
    table.section(f"Modelled speed of experts with {USUAL_ROWS} rows on average, at {WEIGHTS}",
                  "0.85 of a dense product's", "share")
    for target in TARGETS:
        for groups in (8, 32, 64, 256):
            with table.attempt(name := f"{target}, {groups} experts"):
                size = f"m={groups * USUAL_ROWS},{WEIGHTS}"
                dense = shipped("gemm_bf16_aligned", target).microseconds(size, "--for-size", size)
                ours = grouped_model(target, uneven_starts(groups), settings, scratch)["seconds"]
                table.row(name, f"{dense / ours / 1e6:.2f}", met=dense / ours / 1e6 >= 0.85)

    table.section("Modelled traffic of one row for every fourth of 256 experts",
                  "1.02 of those experts' bytes at most", "share")
    for target in TARGETS:
        with table.attempt(target):
            model = grouped_model(target, [g // 4 for g in range(257)], settings, scratch)
            share = model["launches"][0]["memory_bytes"] / (64 * 2048 * 4096 * 2)
            table.row(target, f"{share:.2f}", met=share <= 1.02)
