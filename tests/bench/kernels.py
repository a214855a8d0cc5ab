"""The kernels that the benchmarks compare, and the commands that measure them."""

import hashlib
import json
import os
import struct
import subprocess
import threading
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BIN = Path(os.environ.get("WAVESMITH_BIN", ROOT / "build/bin"))
WRITING = threading.Lock()


class Failed(Exception):
    """A kernel did not compile, or did not run right."""


class Refused(Failed):
    """The command ended with status 2."""


def has_only_lds_races(report: dict[str, Any]) -> bool:
    kinds = {finding["kind"] for finding in report.get("findings") or []}
    return kinds == {"lds_race"} and report["check"]["mismatches"] == 0


@dataclass(frozen=True)
class Kernel:
    file: Path
    target: str
    settings: tuple[str, ...] = ()  # for --set
    flags: tuple[str, ...] = ()  # that every command needs
    racy: bool = False  # its LDS races are known: see tests/peers/README.md

    def having(self, *settings: str) -> Self:
        return replace(self, settings=(*self.settings, *settings))

    def command(self, verb: str, *flags: str) -> list[str]:
        return [str(BIN / "wavesmith"), verb, str(self.file), "--target", self.target,
                *(f"--set={setting}" for setting in self.settings), *self.flags, *flags]

    def report(self, verb: str, *flags: str) -> dict[str, Any]:
        done = subprocess.run(self.command(verb, "--json", *flags), capture_output=True, text=True)
        report: dict[str, Any] = json.loads(done.stdout or "{}")
        if done.returncode != 0 and not (self.racy and has_only_lds_races(report)):
            causes = [report["error"]] if "error" in report else report.get("findings")
            kind = Refused if done.returncode == 2 else Failed
            raise kind(causes[0]["message"] if causes else done.stderr or "wrong result")
        return report

    def microseconds(self, size: str, *flags: str) -> float:
        """Modelled."""
        seconds: float = self.report("run", "--model", "--size", size, *flags)["model"]["seconds"]
        return 1e6 * seconds


def written(scratch: Path, text: str) -> Path:
    """A kernel file. Several threads may ask for the same one at once."""
    with WRITING:
        file = scratch / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.toml"
        if not file.exists():
            file.write_text(text)
    return file


def formula_file(scratch: Path, compute: str, types: dict[str, str], more: str = "") -> Path:
    return written(scratch, "\n".join([
        "name = 'formula'", f"compute = {json.dumps(compute)}",
        *(f"types.{name} = '{kind}'" for name, kind in types.items()), more]))


def integer_input(scratch: Path, name: str, values: list[int], shape: tuple[int, ...]) -> str:
    """The flag that gives a tensor these values."""
    header = str({"descr": "<i4", "fortran_order": False, "shape": shape}).ljust(117) + "\n"
    file = scratch / f"{name}.npy"
    file.write_bytes(b"\x93NUMPY\1\0" + struct.pack(f"<H118s{len(values)}i", 118, header.encode(),
                                                    *values))
    return f"--input={name}={file}"


@dataclass(frozen=True)
class Peer:
    name: str
    source: dict[str, Any]  # its kernel file
    tile: list[int]
    triton: Kernel
    default: Kernel  # ours for the same formula, promises and target
    matched: Kernel  # the same, at the peer's tile, number of waves and instruction


def shipped(name: str, target: str) -> Kernel:
    return Kernel(ROOT / f"configs/kernels/{name}.toml", target)


def flushing(name: str, target: str, scratch: Path) -> Kernel:
    """A shipped kernel for any size that may use gfx90a's f16 instructions, as the peers do."""
    file = scratch / f"{name}.toml"
    text = shipped(name, target).file.read_text()
    file.write_text(f"{text}\n[assume]\nflush_subnormals = true\n")
    return Kernel(file, target)


def read_peers(scratch: Path, settings: list[str]) -> list[Peer]:
    """Our kernel files are the peers' without [launch], and go to `scratch`."""
    peers = []
    for name, tiling in tomllib.loads((HERE / "peers.toml").read_text()).items():
        theirs, ours = ROOT / f"tests/peers/triton/{name}.toml", scratch / f"{name}.toml"
        text = theirs.read_text()
        ours.write_text(text.partition("[launch]")[0])
        source = tomllib.loads(text)
        default = Kernel(ours, source["launch"]["target"])
        triton = Kernel(theirs, default.target, racy=tiling.pop("racy", False))
        options = [f"ChooseTiling.{key}={value}" for key, value in tiling.items()]
        peers.append(Peer(name, source, tiling["tile"], triton,
                          default.having(*settings), default.having(*options, *settings)))
    return peers
