"""configs/slurm/submit.sh, with an sbatch that runs each job at once."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from experiments import CONFIGS, TROUBLED, sweep, write_experiment

# It knows the flags that submit.sh uses, and takes any other only as --name=value.
SBATCH = r"""#!/bin/bash
echo "$*" >> calls
tasks=0
while [[ $1 == --* ]]; do
  case $1 in
  --array) tasks=$(seq "$(grep -oP '(?<=^1-)\d+' <<< "$2")") ;;&
  --output) log=${2//%%/%} ;;&
  --array | --output | --job-name | --dependency) shift ;;
  esac
  shift
done
for task in $tasks; do
  [ "$task" = "$CANCELLED" ] || (cd / && SLURM_ARRAY_TASK_ID=$task "$@") &> "${log/\%a/$task}"
done
echo "$(wc -l < calls);cluster"
"""


class SlurmTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a folder ")))
        self.experiment = self.folder / "my experiment.toml"
        write_experiment(self.experiment, TROUBLED)
        (self.folder / "sbatch").write_text(SBATCH)
        (self.folder / "sbatch").chmod(0o755)

    def submit(self, *words: str, cancelled: str = "") -> subprocess.CompletedProcess[str]:
        path = f"{self.folder}:{os.environ['PATH']}"
        return subprocess.run(
            [CONFIGS / "slurm/submit.sh", self.experiment.name, "my results", *words],
            cwd=self.folder,
            env=os.environ | {"PATH": path, "CANCELLED": cancelled, "TMPDIR": str(self.folder)},
            capture_output=True,
            text=True,
        )

    def test_a_second_submission_makes_up_for_a_cancelled_shard(self) -> None:
        words = ["3%2", "--partition=gpu", "--", "--set", "Probe.tile=[4, 4]"]
        self.assertEqual(self.submit(*words, cancelled="2").returncode, 0)
        array, merge = (self.folder / "calls").read_text().splitlines()
        self.assertIn("--partition=gpu --array 1-3%2 ", array)
        self.assertIn("--partition=gpu --dependency afterany:1 ", merge)
        results = self.folder / "my results"
        self.assertIn("missing shard 2/3", (results / "logs/merge.log").read_text())

        self.submit(*words)
        text = TROUBLED.replace("[vary]", 'set."Probe.tile" = [4, 4]\n[vary]')
        single = sweep(self.experiment, text, status=3)
        self.assertIn("Probe.tile=[4, 4]", single[0]["command"])
        self.assertEqual(
            (results / "results.jsonl").read_text(), (self.folder / "out/results.jsonl").read_text()
        )

    def test_bad_words_submit_nothing(self) -> None:
        for words, message in [(["0"], "SHARDS is a number"), (["2", "--array=1"], "from SHARDS")]:
            done = self.submit(*words)
            self.assertEqual(done.returncode, 2)
            self.assertIn(message, done.stderr)
        self.assertFalse((self.folder / "calls").exists())
