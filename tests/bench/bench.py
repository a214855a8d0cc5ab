#!/usr/bin/env python3
"""Measures wavesmith beside Triton, and prints each figure with its target.

docs/performance.md gives the method. The exit status is 1 if a kernel failed, not if one is slow.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from compile_rows import print_compile_rows
from edit_rows import print_edit_rows
from formula_rows import print_formula_rows
from kernels import BIN, read_peers
from loop_rows import print_loop_rows
from model_rows import print_model_rows
from sweep_rows import print_sweep_rows
from table import Table

PARTS = ("loop", "model", "formulas", "compile", "sweep", "edits", "run")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="just these parts")
    parser.add_argument("--peer", default="", metavar="TEXT",
                        help="just the peers with this in their names")
    parser.add_argument("--set", action="append", default=[], metavar="PASS.OPTION=VALUE",
                        help="try an option on our kernels")
    parser.add_argument("--seed", type=int, default=1, help="draw other edits to the assembly")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    table = Table()
    with tempfile.TemporaryDirectory() as scratch:
        peers = [peer for peer in read_peers(Path(scratch), args.set) if args.peer in peer.name]
        if not peers:
            sys.exit(f"bench: no peer has '{args.peer}' in its name")
        if "loop" in args.only:
            print_loop_rows(table, peers)
        if "model" in args.only:
            print_model_rows(table, peers, args.set, Path(scratch))
        if "formulas" in args.only:
            print_formula_rows(table, args.set, Path(scratch))
        if "compile" in args.only:
            print_compile_rows(table, peers, Path(scratch) / "out")
        if "sweep" in args.only:
            print_sweep_rows(table, Path(scratch))
        if "edits" in args.only:
            print_edit_rows(table, args.set, args.seed, Path(scratch))
    if "run" in args.only:
        print(flush=True)
        subprocess.run(BIN / "bench_checked_run", check=True)
    print(f"\n{sum(table.verdicts)} of {len(table.verdicts)} targets met.")
    return 1 if table.failures else 0


if __name__ == "__main__":
    sys.exit(main())
