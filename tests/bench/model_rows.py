"""What the timing model makes of our kernels and of Triton's. None of it is measured time."""

import functools
import statistics
from pathlib import Path

from kernels import Kernel, Peer, flushing, shipped
from table import Table

SIZE = "m=4096,n=4096,k=4096"


@functools.cache
def model(kernel: Kernel) -> dict[str, float]:
    figures: dict[str, float] = kernel.report("run", "--model", "--size", SIZE)["model"]
    return figures


def print_busy(table: Table, peers: list[Peer]) -> None:
    table.section("Modelled share of main-loop cycles with the matrix unit busy",
                  "at least 97% for f16 256x256x64", "ours", "Triton")
    for peer in peers:
        with table.attempt(peer.name):
            ours, theirs = (model(side)["loop_matrix_busy"] for side in (peer.matched, peer.triton))
            table.row(peer.name, f"{ours:.1%}", f"{theirs:.1%}",
                      met=ours >= 0.97 if peer.name.endswith("_f16_256x256x64") else None)


def print_defaults(table: Table, peers: list[Peer]) -> None:
    table.section(f"Modelled microseconds at {SIZE}: our default against the best peer of its kind",
                  "never more, and a speed-up of 1.10 in the geometric mean",
                  "ours", "Triton", "speed-up")
    kinds: dict[tuple[str, ...], list[Peer]] = {}
    for peer in peers:
        kind = peer.triton.target, peer.source["compute"], *peer.source["types"].values()
        kinds.setdefault(kind, []).append(peer)
    speedups = []
    for rivals in kinds.values():
        with table.attempt(rivals[0].name):
            best = min(rivals, key=lambda peer: model(peer.triton)["microseconds"])
            ours, theirs = (model(side)["microseconds"] for side in (best.default, best.triton))
            speedups.append(theirs / ours)
            table.row(best.name, f"{ours:,.1f}", f"{theirs:,.1f}", f"{theirs / ours:.3f}",
                      met=ours <= theirs)
    if len(speedups) == len(kinds):
        mean = statistics.geometric_mean(speedups)
        table.row("geometric mean", "", "", f"{mean:.3f}", met=mean >= 1.1)


def print_any_size(table: Table, peers: list[Peer], settings: list[str], scratch: Path) -> None:
    table.section(f"Modelled microseconds at {SIZE}: the any-size kernel against the aligned one",
                  "within 3%", "any size", "aligned", "extra")
    for target in sorted({peer.triton.target for peer in peers}):
        for name in ("gemm_f16", "gemm_f16_kn"):
            with table.attempt(f"{target} {name}"):
                twins = flushing(name, target, scratch), shipped(f"{name}_aligned", target)
                general, aligned = (model(twin.having(*settings))["microseconds"] for twin in twins)
                extra = general / aligned - 1
                table.row(f"{target} {name}", f"{general:,.1f}", f"{aligned:,.1f}", f"{extra:+.1%}",
                          met=extra <= 0.03)


def print_model_rows(table: Table, peers: list[Peer], settings: list[str], scratch: Path) -> None:
    print_busy(table, peers)
    print_defaults(table, peers)
    print_any_size(table, peers, settings, scratch)
