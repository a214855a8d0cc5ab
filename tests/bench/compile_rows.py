"""What compiling costs. The sides take turns, so that their ratios hold on a busy machine."""

import json
import re
import resource
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from kernels import BIN, HERE, ROOT, Failed, Kernel, Peer, formula_file, shipped, written
from table import Table

TRITON = ROOT / "build/triton/bin/python"
TRITON_SETUP = "micromamba create -y -p build/triton -c conda-forge triton=3.6.0 python=3.12"
ROUNDS = 7
ATTENTION = [f"{target}_attention{kind}" for target in ("gfx942", "gfx950")
             for kind in ("", "_causal")]
ROW_KERNELS = ("add_rmsnorm", "softmax")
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


def our_cost(kernel: Kernel, out: Path) -> Cost:
    whole, _ = timed(kernel.command("compile", "-o", str(out)))
    return Cost(whole, compile_again(shipped("gemm_f16", kernel.target), kernel, out)["seconds"])


def triton_cost(name: str, out: Path) -> Cost:
    """One process gives both figures: the whole is what it has used when its first kernel is
    written, which leaves out its exit, in Triton's favour."""
    _, output = timed([TRITON, HERE / "make_peers.py", out, *["--only", name] * 2])
    first, second = re.findall(rf"^{name} +(\S+) s CPU, +(\S+) s so far", output, re.M)
    return Cost(float(first[1]), float(second[0]))


def like_peer(name: str, out: Path) -> Kernel:
    """Ours for a peer's formula and promises, with no options."""
    text = (ROOT / f"tests/peers/triton/{name}.toml").read_text().partition("[launch]")[0]
    return Kernel(written(out.parent, text), name.partition("_")[0])


def print_against_triton(table: Table, peers: list[Peer], out: Path) -> None:
    if not TRITON.exists():
        print("\nLeft out: the CPU time of a whole compile, and of one more kernel, against "
              f"Triton's. To get them:\n  {TRITON_SETUP}")
        return
    families = {"GEMMs": {peer.name: peer.matched for peer in peers},
                "attention": {name: like_peer(name, out) for name in ATTENTION}}
    rounds: dict[str, list[tuple[Cost, Cost]]] = {}

    def print_ratio(name: str, kernel: Kernel, part: str) -> float:
        if name not in rounds:
            rounds[name] = [(our_cost(kernel, out), triton_cost(name, out.with_name("triton")))
                            for _ in range(ROUNDS)]
        pairs = [(getattr(a, part), getattr(b, part)) for a, b in rounds[name]]
        ratio: float = median(theirs / ours for ours, theirs in pairs)
        times = (f"{median(side) * 1e3:.0f} ms" for side in zip(*pairs, strict=True))
        table.row(name, *times, f"{ratio:.1f}")
        return ratio

    for part, title, least in (("whole", "a whole compile process", 10),
                               ("more", "one more kernel", 20)):
        table.section(f"CPU time of {title}, median of {ROUNDS} rounds",
                      f"{least} times less in the geometric mean", "ours", "Triton", "times less")
        for family, kernels in families.items():
            with table.attempt(family):
                mean = geometric_mean([print_ratio(*entry, part) for entry in kernels.items()])
                table.row(f"{family}, geometric mean", "", "", f"{mean:.1f}", met=mean >= least)


def print_rows(table: Table, out: Path) -> None:
    table.section(f"CPU time of one more row kernel, median of {ROUNDS} rounds", "under 5 ms",
                  "ours")
    kernels = {"softmax of 1008, as Triton's": like_peer("gfx1201_softmax", out),
               **{f"{name}, any length": shipped(name, "gfx942") for name in ROW_KERNELS}}
    for name, kernel in kernels.items():
        with table.attempt(name):
            seconds = median(our_cost(kernel, out).more for _ in range(ROUNDS))
            table.row(name, f"{seconds * 1e3:.1f} ms", met=seconds < 5e-3)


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


def longer_formulas(out: Path, times: int) -> dict[str, Kernel]:
    """Of several shapes, each with `times` as many parts as at 1."""
    def kernel(lines: list[str], tensors: Iterable[str]) -> Kernel:
        types = dict.fromkeys(tensors, "bf16")
        file = formula_file(out.parent, "\n".join(lines), types, "assume.align = 16")
        return Kernel(file, "gfx942")

    inputs = [f"X{i}" for i in range(4 * times)]
    steps, norms, layers = range(6 * times), range(2 * times), range(times)
    return {
        "inputs": kernel(["Y[i] = " + " + ".join(f"{name}[i]" for name in inputs)], [*inputs, "Y"]),
        "statements": kernel([*(f"T{i + 1}[i] = tanh(T{i}[i]) + {i}" for i in steps),
                              f"Y[i] = T{len(steps)}[i]"], ["T0", "Y"]),
        "reductions": kernel([*(f"T{i + 1}[m,k] = T{i}[m,k] / max(k: T{i}[m,k]) + 1"
                                for i in norms),
                              f"Y[m,k] = T{len(norms)}[m,k]"], ["T0", "Y"]),
        "products": kernel([f"Y{i}[m,n{i}] = sum(k: X[m,k] * W{i}[n{i},k])" for i in layers],
                           ["X", *(f"{name}{i}" for i in layers for name in "WY")])}


def print_costs(table: Table, name: str, kernels: list[Kernel], out: Path, limit: float) -> None:
    rounds = [[compile_again(kernels[0], kernel, out) for kernel in kernels] for _ in range(ROUNDS)]
    for cost, key, scale, unit in (("CPU time", "seconds", 1e3, "ms"),
                                   ("peak memory", "peak_kib", 1 / 1024, "MiB")):
        pairs = [(a[key] * scale, b[key] * scale) for a, b in rounds]
        growth = median(b / a for a, b in pairs)
        figures = (f"{median(side):.1f} {unit}" for side in zip(*pairs, strict=True))
        table.row(f"{name}: {cost}", *figures, f"{growth:.1f}", met=growth <= limit)


def print_growth(table: Table, out: Path) -> None:
    table.section("One more kernel, with ten times the tile's instructions or the formula's parts",
                  "at most 1.2 times their growth, which is 12 for 10", "small", "large", "growth")
    with table.attempt("tile"):
        counts = tenfold_pair(out)
        small, large = counts.values()
        table.row("tile: instructions", str(small), str(large), f"{large / small:.1f}")
        print_costs(table, "tile", list(counts), out, 1.2 * large / small)
    usual, tenfold = longer_formulas(out, 1), longer_formulas(out, 10)
    for name in usual:
        with table.attempt(name):
            print_costs(table, name, [usual[name], tenfold[name]], out, 12)


def print_compile_rows(table: Table, peers: list[Peer], out: Path) -> None:
    print_against_triton(table, peers, out)
    print_rows(table, out)
    print_growth(table, out)
