"""Checks every shipped kernel on this machine's GPU: python -m wavesmith.check"""

import argparse
import subprocess
import sys

from .errors import DriverError
from .install import PREFIX, PROGRAM
from .kernel import default_driver


def _find_device() -> tuple[str, str]:
    """Its runner and its target."""
    causes = []
    for runner in ("hip", "cuda"):
        try:
            driver = default_driver(runner)
            return runner, driver.target(driver.current_device())
        except DriverError as error:
            causes.append(str(error))
    raise DriverError("\n".join(causes))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m wavesmith.check", description=__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="kernels with this in the name")
    only = parser.parse_args().only
    files = sorted((PREFIX / "share/wavesmith/kernels").glob("*.toml"))
    if not (files := [file for file in files if only in file.stem]):
        parser.error(f"no kernel has '{only}' in its name")
    try:
        runner, target = _find_device()
    except DriverError as error:
        print(error, file=sys.stderr)
        return 2
    right = 0
    for file in files:
        done = subprocess.run(
            [PROGRAM, "run", file, "--runner", runner, "--target", target],
            capture_output=True,
            text=True,
        )
        right += done.returncode == 0
        verdict = f"FAILED\n{done.stdout}{done.stderr}" if done.returncode else "right"
        print(f"{file.stem:24}{verdict}", flush=True)
    print(f"{right} of {len(files)} kernels are right on {target}")
    return 0 if right == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
