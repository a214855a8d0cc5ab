"""How fast `wavesmith sweep` gets through variants, and how its memory grows with their number."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from kernels import BIN, Failed, flushing
from table import Table

CORES = 2
GROWTH = 10
# 216 variants for each size.
AXES = """
[vary]
target = ["gfx90a", "gfx942", "gfx950"]
"ChooseTiling.tile" = [
  [32, 64, 64], [64, 64, 64], [64, 128, 64], [128, 64, 64], [96, 96, 64], [128, 128, 32],
  [128, 128, 64], [256, 128, 32], [256, 256, 32],
]
"AddPrefetch.depth" = [1, 2]
"AddPrefetch.lds_buffers" = [1, 2]
skip = [[], ["LaunchTimeSubExpressions"]]
"""


@dataclass(frozen=True)
class Sweep:
    variants: int  # the right ones, less those with the code of another in their case
    wall: float
    cpu: float
    leader_mib: float
    worker_mib: float


def peak_kib(process: int) -> int:
    """0 once the process has ended."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) if found else 0


def sweep(folder: Path, sizes: int) -> Sweep:
    folder.mkdir()
    file = folder / "experiment.toml"
    kernel = json.dumps(str(flushing("gemm_f16", "", folder).file), ensure_ascii=False)
    cases = ", ".join(f"{{ m = {4096 + 256 * i}, n = 4096, k = 4096 }}" for i in range(sizes))
    file.write_text(f"kernel = {kernel}\nsizes = [{cases}]\n{AXES}")
    cores = sorted(os.sched_getaffinity(0))[:CORES]
    start, leader = time.monotonic(), 0
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([BIN / "wavesmith", "sweep", file, "-o", folder, f"-j{CORES}"],
                                   stdout=subprocess.DEVNULL, stderr=log,
                                   preexec_fn=lambda: os.sched_setaffinity(0, cores))
    # The system reports one peak for a process and its children, so the leader's is sampled.
    while (ending := os.wait4(process.pid, os.WNOHANG))[0] == 0:
        leader = max(leader, peak_kib(process.pid))
        time.sleep(0.02)
    wall = time.monotonic() - start
    _, status, usage = ending
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise Failed((folder / "log").read_text() or "a variant is wrong or crashed")
    with (folder / "results.jsonl").open() as lines:
        codes = {(row["case"], row["code_sha256"]) for row in map(json.loads, lines) if row["ok"]}
    return Sweep(len(codes), wall, usage.ru_utime + usage.ru_stime, leader / 1024,
                 usage.ru_maxrss / 1024)


def print_sweep_rows(table: Table, scratch: Path) -> None:
    table.section(f"Sweeps on {CORES} cores: distinct right variants, from an empty cache",
                  f"200 a minute, and at most 1.2 times the memory for {GROWTH} times as many",
                  "small", "large", "growth")
    with table.attempt("sweep"):
        both = small, large = sweep(scratch / "small", 1), sweep(scratch / "large", GROWTH)
        table.row("variants", *(str(one.variants) for one in both),
                  f"{large.variants / small.variants:.1f}")
        table.row("CPU time of each", *(f"{one.cpu / one.variants * 1e3:.0f} ms" for one in both))
        rates = [60 * one.variants / one.wall for one in both]
        table.row("in a minute of wall time", *(f"{rate:.0f}" for rate in rates), "",
                  met=min(rates) >= 200)
        for name, few, many in (("leader", small.leader_mib, large.leader_mib),
                                ("largest worker", small.worker_mib, large.worker_mib)):
            table.row(f"peak memory, {name}", f"{few:.1f} MiB", f"{many:.1f} MiB",
                      f"{many / few:.2f}", met=many <= 1.2 * few)
