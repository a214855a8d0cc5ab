#!/usr/bin/env python3
"""Checks and times the sm_90 target on this machine's NVIDIA GPU. See docs/devices.md."""

import argparse
import importlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from h100_product import Product
from kernels import ROOT, Failed

#: Each is the function of that name in its module, which is imported late: most need PyTorch.
COMMANDS = {
    "check": ("h100_checks", "hard cases, layouts, batches and epilogues, with the cuda runner"),
    "sanitize": ("h100_checks", "the same under compute-sanitizer's memcheck and racecheck"),
    "module": ("h100_module", "the Python module on PyTorch tensors, against torch.mm"),
    "gemm": ("h100_gemm", "the speed of an f16 GEMM, beside Triton and cuBLAS"),
    "sizes": ("h100_range", "one kernel for a range of m, beside one for each m and cuBLAS"),
    "weights": ("h100_weights", "4-bit weights with few rows, beside cuBLAS in bf16"),
    "rivals": ("h100_rivals", "products, experts and attention beside cuBLAS, Triton and cuDNN"),
    "rows": ("h100_rows", "the bandwidth of the norms and softmax, beside a copy and PyTorch"),
    "jit": ("h100_jit", "the cost of a call and of a compile, and a layer beside torch.compile"),
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def read_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev h100", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, summary) in COMMANDS.items():
        add = commands.add_parser(name, help=summary, description=summary).add_argument
        add("--prefix", type=Path, default=ROOT / "build", metavar="DIR",
            help="holds bin, lib and share (default build); lib may hold libraries that they need")
        add("--report", type=Path, metavar="FILE", help="where to write everything, as JSON")
        add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="processes at once")
        add("--flags", default="", help="more for each compile, as in --flags='--skip SwizzleLDS'")
        if name in ("check", "sanitize"):
            add("--only", default="", metavar="REGEX", help="the cases whose names match")
            add("--timeout", type=positive, default=60, metavar="SECONDS", help="of each case")
        if name == "check":
            add("--runner", default="cuda", help="interpreter tries the cases without a GPU")
        if name == "rivals":
            add("--only", default="", metavar="REGEX", help="the races whose names match")
            add("--ours", action="append", metavar="'NAME=FLAGS'", help="a variant; repeat it")
            add("--short", action="store_true", help="leave out the sustained runs")
        if name == "gemm":
            add("--ours", action="append", metavar="'NAME=[KERNEL] FLAGS'",
                help="a variant to time; repeat it. KERNEL is gemm_f16_aligned unless it is given")
            add("--sizes", type=positive, nargs="+", default=[4096, 8192], metavar="N",
                help="of m, n and k: multiples of 128")
            add("--rounds", type=positive, default=9, help="how many times to take the median of")
            add("--no-peers", action="store_true", help="leave out Triton and cuBLAS")
    flags = parser.parse_args()
    if not (flags.prefix / "bin/wavesmith").is_file():
        parser.error(f"there is no {flags.prefix}/bin/wavesmith; build it, or pass --prefix")
    if flags.report and (flags.report.is_dir() or not flags.report.parent.is_dir()):
        parser.error("--report must be a file in a folder that exists")
    return flags


def main() -> int:
    flags, start = read_flags(), time.monotonic()
    sys.path.insert(0, str(flags.prefix / "lib/python3/dist-packages"))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            command = getattr(importlib.import_module(COMMANDS[flags.command][0]), flags.command)
            report = command(Product(flags.prefix.resolve(), Path(scratch), flags.flags), flags)
        except (Failed, ModuleNotFoundError) as failure:
            print(f"{flags.command}: {failure}", file=sys.stderr)
            return 2
    if flags.report:
        flags.report.write_text(json.dumps(report, indent=1) + "\n")
    verdict = "all right" if report["ok"] else "FAILED"
    print(f"{flags.command}: {verdict}, in {time.monotonic() - start:.0f} s")
    return 0 if report["ok"] else 1


if __name__ == "__main__":
    sys.exit(main())
