#!/usr/bin/env python3
"""Runs the fuzzers, each from its corpus in build/fuzz. See README.md."""

import argparse
import itertools
import os
import struct
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = ROOT / "build/fuzz"
KERNELS = ROOT / "configs/kernels"


def tracked(pattern: str) -> list[Path]:
    return sorted(f for top in ("configs", "sdk", "tests") for f in (ROOT / top).rglob(pattern))


def wavesmith(*arguments: str | Path) -> bytes:
    return subprocess.check_output([ROOT / "build/bin/wavesmith", *arguments])


def compiled(suffix: str) -> Iterator[bytes]:
    for name, target in (("axpby", "gfx90a"), ("gemm_f16", "gfx942"), ("gemm_mxfp4", "gfx950")):
        wavesmith("compile", KERNELS / f"{name}.toml", "--target", target, "-o", WORK / "compiled")
        yield (WORK / "compiled" / f"{name}{suffix}").read_bytes()


def formula_seeds() -> Iterator[bytes]:
    for file in tracked("*.toml"):
        yield tomllib.loads(file.read_text()).get("compute", "").encode()


def graph_seeds() -> Iterator[bytes]:
    yield from (file.read_bytes() for file in tracked("*.graph"))
    yield wavesmith("opt", KERNELS / "axpby.toml", "--pipeline", "minimal")
    small = (KERNELS / "gemm_f16_aligned.toml", "--set", "ChooseTiling.tile=[16, 16, 16]")
    yield wavesmith("opt", *small, "--pipeline", "minimal")
    for stage in ("ChooseTiling", "LowerTile", "LowerTensorContraction", "AddLDS"):
        yield wavesmith("opt", *small, "--until", stage)


def launch_seeds() -> Iterator[bytes]:
    for text in itertools.chain(compiled(".toml"), (f.read_bytes() for f in tracked("*.toml"))):
        if b"[launch]" in text:
            yield text
            for argument in tomllib.loads(text.decode())["launch"]["arguments"]:
                yield str(argument["value"]).encode()


def npy_seeds() -> Iterator[bytes]:
    for version, kind, fortran in itertools.product((1, 2), ("<f4", ">i2", "|b1"), (False, True)):
        header = repr({"descr": kind, "fortran_order": fortran, "shape": (2, 3)}).encode()
        length = struct.pack("<H" if version == 1 else "<I", len(header))
        yield b"\x93NUMPY" + bytes([version, 0]) + length + header + bytes(6 * int(kind[2]))


def code_object_seeds() -> Iterator[bytes]:
    yield from (file.read_bytes() for file in tracked("*.hsaco"))
    for processor, file in enumerate(compiled(".hsaco")):
        yield file
        yield from (bytes([processor]) + file[at : at + 64] for at in range(0, len(file), 64))


def abi_seeds() -> Iterator[bytes]:
    return (bytes([start, function]) for start in range(3) for function in range(64))


# The seeds, the dictionary and the longest input of each.
TARGETS = {
    "formula": (formula_seeds, "formula", 1024),
    "graph": (graph_seeds, "graph", 12288),
    "launch": (launch_seeds, "graph", 4096),
    "npy": (npy_seeds, "npy", 1024),
    "code_object": (code_object_seeds, "code_object", 12288),
    "abi": (abi_seeds, None, 256),
}


def fuzz(name: str, seconds: int) -> int:
    seeds, dictionary, max_length = TARGETS[name]
    corpus = WORK / name
    if not corpus.exists():
        inputs = set(seeds())
        corpus.mkdir(parents=True)
        for index, seed in enumerate(sorted(inputs)):
            (corpus / f"seed{index}").write_bytes(seed)
    command = [
        f"{ROOT}/build/address/tests/fuzz/fuzzer",
        f"--target={name}",
        f"-max_total_time={seconds}",
        f"-max_len={max_length}",
        f"-artifact_prefix={WORK}/{name}-",
        "-rss_limit_mb=2048",
        "-timeout=25",
        "-len_control=0",
        "-print_final_stats=1",
        *([f"-dict={HERE}/{dictionary}.dict"] if dictionary else []),
        *(str(folder) for folder in (corpus, HERE / "kept" / name) if folder.exists()),
    ]
    # After a wild jump the exact unwinder crashes too, and then the input is not saved.
    return subprocess.call(command, env=os.environ | {"ASAN_OPTIONS": "fast_unwind_on_fatal=1"})


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=TARGETS)
    parser.add_argument("--seconds", type=int, default=600, help="for each (default 600)")
    options = parser.parse_args()
    os.nice(10)
    found = [name for name in options.only if fuzz(name, options.seconds) != 0]
    print(f"Findings in {', '.join(found)}: see {WORK}" if found else "No findings.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
