"""How many single edits to our assembly `wavesmith run` catches when it chooses the sizes."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from edits import KINDS, Edit, possible_edits
from harmless import why_harmless
from kernels import Failed, Kernel, Refused, shipped
from table import Table

KERNELS = (("gemm_f16", "gfx942"), ("gemm_f16_kn", "gfx950"), ("gemm_f16_aligned", "gfx90a"),
           ("gemm_mxfp4", "gfx950"), ("gemm_i8", "gfx942"), ("dgemm", "gfx90a"),
           ("linear_gelu", "gfx942"), ("axpby", "gfx942"))
EDITS_OF_A_KIND = 16
TARGET = 0.95


@dataclass(frozen=True)
class Subject:
    """A compiled kernel whose file names its assembly as its code."""

    name: str
    kernel: Kernel
    lines: list[str]

    def run(self, assembly: str) -> None:
        self.kernel.file.with_suffix(".s").write_text(assembly)
        self.kernel.report("run")

    def catches(self, edit: Edit) -> bool:
        try:
            self.run(edit.apply(self.lines))
        except Refused as refusal:
            if "endless" not in str(refusal):  # an edit that does not assemble is our own fault
                raise
        except Failed:
            pass
        else:
            return False
        return True


def prepare(name: str, target: str, settings: list[str], scratch: Path) -> Subject:
    folder = scratch / f"{name}_{target}"
    shipped(name, target).having(*settings).report("compile", "-o", str(folder))
    file, assembly = folder / f"{name}.toml", (folder / f"{name}.s").read_text()
    file.write_text(re.sub(r"(?m)^code = .*", f'code = "{name}.s"', file.read_text()))
    subject = Subject(f"{target} {name}", Kernel(file, target), assembly.splitlines())
    subject.run(assembly)  # it must pass as it is
    return subject


def draw(kind: str, subjects: list[Subject], seed: int) -> Iterator[tuple[Subject, Edit]]:
    """The kernels take turns, so that a long one does not crowd out the rest."""
    choices = random.Random(f"{kind} {seed}")
    pools = [(subject, possible_edits(kind, subject.lines)) for subject in subjects]
    for _, edits in pools:
        choices.shuffle(edits)
    most = sum(len(edits) for _, edits in pools)
    turns = ((subject, edits.pop()) for subject, edits in cycle(pools) if edits)
    return islice(turns, min(EDITS_OF_A_KIND, most))


def print_kind(table: Table, kind: str, subjects: list[Subject], seed: int) -> list[int]:
    """Every edit runs, so that a wrong proof of harmlessness shows."""
    caught, harmless, survivors = 0, 0, []
    for subject, edit in draw(kind, subjects, seed):
        place = f"{subject.name}.s:{edit.line + 1}: `{edit.old}` to `{edit.new}`"
        reason = why_harmless(edit, subject.lines)
        if not subject.catches(edit):
            harmless += reason is not None
            survivors.append(f"{place}: {f'harmless, as {reason}' if reason else 'MISSED'}")
        elif reason is None:
            caught += 1
        else:
            raise Failed(f"{place} fails, although {reason}")
    counts = [caught + len(survivors), harmless, caught, len(survivors) - harmless]
    table.row(kind, *map(str, counts))
    for survivor in survivors:
        print(f"    {survivor}")
    return counts


def print_edit_rows(table: Table, settings: list[str], seed: int, scratch: Path) -> None:
    table.section(f"Single edits to our assembly, from seed {seed}, under `run` with no --size",
                  f"{TARGET:.0%} caught, of those not proved harmless",
                  "edits", "harmless", "caught", "missed")
    with table.attempt("all"):
        subjects = [prepare(name, target, settings, scratch) for name, target in KERNELS]
        rows = [print_kind(table, kind, subjects, seed) for kind in KINDS]
        edits, harmless, caught, missed = map(sum, zip(*rows, strict=True))
        share = caught / (caught + missed)
        table.row("all", *map(str, (edits, harmless, caught, missed)), met=share >= TARGET,
                  note=f"{share:.1%}")
