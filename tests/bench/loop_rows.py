"""What one step of the main loop holds, in our kernels and in Triton's."""

import math
from dataclasses import dataclass

from kernels import Failed, Kernel, Peer
from table import Table

# Two runs that differ by this many steps differ by nothing but trips of the main loop, if that is
# unrolled 1, 2, 3, 4, 6 or 12 times.
STEPS = 12
WAVE_SIZE = 64


@dataclass(frozen=True)
class Step:
    """One wave's share of one step of k."""

    executed: dict[str, float]  # instructions by class
    conflict_cycles: float
    waves: int
    resources: dict[str, int]

    def others_per_matrix(self) -> float:
        return sum(self.executed.values()) / self.executed["matrix"] - 1

    def mix(self) -> str:
        counts = " ".join(f"{kind}={count:g}" for kind, count in self.executed.items() if count)
        return f"{counts} vgpr={self.resources['vgpr']}"


def measure_step(kernel: Kernel, tile: list[int]) -> Step:
    m, n, k = tile
    short, long = (kernel.report("run", "--size", f"m={m},n={n},k={steps * k}")
                   for steps in (STEPS, 2 * STEPS))
    waves = math.prod(long["launches"][0]["workgroup"]) // WAVE_SIZE
    share = waves * STEPS
    executed = {kind: (count - short["executed"][kind]) / share
                for kind, count in long["executed"].items()}
    conflicts = (long["lds_conflict_cycles"] - short["lds_conflict_cycles"]) / share
    return Step(executed, conflicts, waves, long["resources"])


def measure_both(peer: Peer) -> tuple[Step, Step]:
    ours, theirs = measure_step(peer.matched, peer.tile), measure_step(peer.triton, peer.tile)
    if (ours.waves, ours.executed["matrix"]) != (theirs.waves, theirs.executed["matrix"]):
        raise Failed("peers.toml does not give the peer's waves and matrix instruction")
    return ours, theirs


def print_loop_rows(table: Table, peers: list[Peer]) -> None:
    table.section("Other instructions per matrix instruction in the main loop",
                  "fewer than Triton", "ours", "Triton")
    steps = []
    for peer in peers:
        with table.attempt(peer.name):
            ours, theirs = measure_both(peer)
            steps.append((peer, ours, theirs))
            a, b = ours.others_per_matrix(), theirs.others_per_matrix()
            table.row(peer.name, f"{a:.3f}", f"{b:.3f}", met=a < b, note=ours.mix())

    table.section("Vector ALU instructions per k step",
                  "at most 2, where both operands are contiguous in k", "ours", "Triton")
    for peer, ours, theirs in steps:
        a, b = ours.executed["valu"], theirs.executed["valu"]
        contiguous = "B[n,k]" in peer.source["compute"]
        table.row(peer.name, f"{a:g}", f"{b:g}", met=a <= 2 if contiguous else None)

    table.section("Bytes of scratch / LDS conflict cycles per k step", "0 / 0", "ours", "Triton")
    for peer, ours, theirs in steps:
        costs = [(step.resources["scratch_bytes"], step.conflict_cycles) for step in (ours, theirs)]
        table.row(peer.name, *(f"{scratch} / {cycles:g}" for scratch, cycles in costs),
                  met=not any(costs[0]))
