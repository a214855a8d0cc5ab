"""What the suites of frozen releases share. CMakeLists.txt sets the variables that they read."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
RELEASE = HERE / "release-0.1"
BUILD = Path(os.environ["FROZEN_BUILD"])
PLUGINS = ("--plugin-path", str(BUILD / "plugins"))
#: The changelog's step for a stored kernel that was made when relu ignored a NaN.
RELU_UPGRADE = ("relu(T[m,n] + beta * C[n])", "fmax(T[m,n] + beta * C[n], 0)")


class Suite(unittest.TestCase):
    """Each test works in its own copy of the release's files."""

    release = RELEASE

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        shutil.copytree(self.release / "files", self.folder, dirs_exist_ok=True)

    def output(self, *words: str, status: int = 0) -> str:
        command = [os.environ["WAVESMITH"], *words]
        environment = os.environ | {"TMPDIR": str(self.folder)}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, f"{words}: {done.stdout}{done.stderr}")
        return done.stdout

    def report(self, *words: str, status: int = 0) -> dict[str, Any]:
        return dict(json.loads(self.output(*words, "--json", status=status)))

    def refusal(self, *words: str) -> str:
        return str(self.report(*words, status=2)["error"]["message"])

    def right_run(self, *words: str) -> dict[str, Any]:
        report = self.report("run", *words)
        self.assertIs(report["ok"], True)
        self.assertGreater(report["check"]["elements"], 0)
        return report

    def edit(self, name: str, old: str, new: str) -> None:
        """Changes one of the copies, starting from the frozen text."""
        text = (self.release / "files" / name).read_text()
        self.assertIn(old, text)
        (self.folder / name).write_text(text.replace(old, new, 1))
