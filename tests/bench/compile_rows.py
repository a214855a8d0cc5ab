"""What compiling costs. The sides take turns, so that their ratios hold on a busy machine."""

import json
import re
import resource
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from kernels import BIN, HERE, ROOT, Failed, Kernel, Peer, shipped
from table import Table

TRITON = ROOT / "build/triton/bin/python"
TRITON_SETUP = "micromamba create -y -p build/triton -c conda-forge triton=3.6.0 python=3.12"
ROUNDS = 7
GROWING_TILES = ([256, 256, 64], [64, 64, 32], [64, 64, 16], [64, 32, 16], [32, 32, 16])


@dataclass(frozen=True)
class Cost:
    whole: float  # CPU seconds of a process that compiles one kernel
    more: float  # CPU seconds of the second kernel of a process


def timed(command: Sequence[str | Path]) -> tuple[float, str]:
    """The CPU seconds of a process and its children, and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        raise Failed(done.stderr)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def compile_again(first: Kernel, kernel: Kernel, out: Path) -> dict[str, float]:
    command = [BIN / "bench_compile_again", out, first.file, kernel.file]
    _, output = timed([*command, kernel.target, *kernel.settings])
    figures: dict[str, float] = json.loads(output.splitlines()[-1])
    return figures


def our_cost(peer: Peer, out: Path) -> Cost:
    whole, _ = timed(peer.matched.command("compile", "-o", str(out)))
    return Cost(whole, compile_again(shipped("gemm_f16", "gfx942"), peer.matched, out)["seconds"])


def triton_cost(peer: Peer, out: Path) -> Cost:
    """One process gives both figures: the whole is what it has used when its first kernel is
    written, which leaves out its exit, in Triton's favour."""
    _, output = timed([TRITON, HERE / "make_peers.py", out, *["--only", peer.name] * 2])
    first, second = re.findall(rf"^{peer.name} +(\S+) s CPU, +(\S+) s so far", output, re.M)
    return Cost(float(first[1]), float(second[0]))


def print_against_triton(table: Table, peers: list[Peer], out: Path) -> None:
    if not TRITON.exists():
        print("\nLeft out: the CPU time of a whole compile, and of one more kernel, against "
              f"Triton's. To get them:\n  {TRITON_SETUP}")
        return
    rounds: dict[str, list[tuple[Cost, Cost]]] = {}
    for part, title in (("whole", "a whole compile process"), ("more", "one more kernel")):
        table.section(f"CPU time of {title}, median of {ROUNDS} rounds", "10 times less",
                      "ours", "Triton", "times less")
        for peer in peers:
            with table.attempt(peer.name):
                if peer.name not in rounds:
                    theirs = out.with_name("triton")
                    rounds[peer.name] = [(our_cost(peer, out), triton_cost(peer, theirs))
                                         for _ in range(ROUNDS)]
                pairs = [(getattr(a, part), getattr(b, part)) for a, b in rounds[peer.name]]
                ratio = median(theirs / ours for ours, theirs in pairs)
                times = (f"{median(side) * 1e3:.0f} ms" for side in zip(*pairs, strict=True))
                table.row(peer.name, *times, f"{ratio:.1f}", met=ratio >= 10)


def instruction_count(kernel: Kernel, out: Path) -> int:
    files = kernel.report("compile", "-o", str(out))["files"]
    assembly = next(Path(file) for file in files if file.endswith(".s"))
    return len(re.findall(r"^\t[a-z]", assembly.read_text(), re.M))


def tenfold_pair(out: Path) -> dict[Kernel, int]:
    """A GEMM at the largest tile that gives at most a tenth of the instructions of a very large
    one, and at that one; each with its count."""
    gemm = shipped("gemm_f32_aligned", "gfx950").having("ChooseTiling.waves=[2,2]")
    large, *smaller = (gemm.having(f"ChooseTiling.tile={tile}") for tile in GROWING_TILES)
    most = instruction_count(large, out)
    for small in smaller:
        if (count := instruction_count(small, out)) * 10 <= most:
            return {small: count, large: most}
    raise Failed("no two of the tiles differ tenfold")


def print_growth(table: Table, out: Path) -> None:
    table.section("Compiling a kernel with ten times the instructions, or a little more",
                  "at most 1.2 times their growth, which is 12 for 10", "small", "large", "growth")
    with table.attempt("instructions"):
        counts = tenfold_pair(out)
        kernels, (small, large) = list(counts), counts.values()
        limit = 1.2 * large / small
        table.row("instructions", str(small), str(large), f"{large / small:.1f}")
        rounds = [[compile_again(kernels[0], kernel, out) for kernel in kernels]
                  for _ in range(ROUNDS)]
        for name, key, scale, unit in (("CPU time, without start-up", "seconds", 1e3, "ms"),
                                       ("peak memory", "peak_kib", 1 / 1024, "MiB")):
            pairs = [(a[key] * scale, b[key] * scale) for a, b in rounds]
            growth = median(b / a for a, b in pairs)
            figures = (f"{median(side):.1f} {unit}" for side in zip(*pairs, strict=True))
            table.row(name, *figures, f"{growth:.1f}", met=growth <= limit)


def print_compile_rows(table: Table, peers: list[Peer], out: Path) -> None:
    print_against_triton(table, peers, out)
    print_growth(table, out)
