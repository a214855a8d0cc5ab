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
    yield wavesmith("opt", KERNELS / "axpby.toml", "--until", "InsertWaits",
                    "--set", "ChooseTiling.shrink=4")
    for name in ("top_k", "rmsnorm_fp8", "attention_causal", "experts_grouped"):
        yield wavesmith("opt", KERNELS / f"{name}.toml", "--until", "LowerTile")
    yield wavesmith("opt", KERNELS / "gemm_bf16_aligned.toml", "--target", "sm_90",
                    "--until", "AssignRoles")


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


def size_seeds() -> Iterator[bytes]:
    table = 'Shapes\nB;M;N;"K"\r\n2;16;4096;1024\r\n;;;\r\nTotal;1;2;3\r\n'
    yield from (table.encode(), table.replace(";", "\t").encode("utf-16"))
    yield b"cu_num,b,M,N,K,us\n304,1,16,4096,1024,9.5\n"
    yield b"Validator,PT_VERSION,2.5\nGemmTunableOp_Half_TN,tn_4096_16_1024_ld_8_8_8,Default,0.1\n"
    yield b"GemmStridedBatchedTunableOp_Half_NN,nn_64_32_16_B_4\n"


def machine_seeds() -> Iterator[bytes]:
    return (bytes([stock, 0, 30, change, *range(9)]) for stock in range(8) for change in range(11))


# The seeds, the dictionary and the longest input of each.
TARGETS = {
    "formula": (formula_seeds, "formula", 1024),
    "graph": (graph_seeds, "graph", 12288),
    "launch": (launch_seeds, "graph", 4096),
    "npy": (npy_seeds, "npy", 1024),
    "code_object": (code_object_seeds, "code_object", 12288),
    "abi": (abi_seeds, None, 256),
    "sizes": (size_seeds, None, 512),
    "machine": (machine_seeds, None, 49),
    "compile": (formula_seeds, "formula", 512),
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
