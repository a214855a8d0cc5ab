"""What the launcher suites share. CMakeLists.txt sets the variables that they read."""

import os
import re
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
MOCK_HIP = Path(os.environ["MOCK_HIP"])
REAL_HIP = Path(os.environ["REAL_HIP"])
CC = os.environ["APPLICATION_CC"].split() or ["gcc"]
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
SPLIT = ["--set", "SplitK.splits=4", "--set", "ChooseTiling.tile=[32,32,32]"]


def run(*command: object, stdin: str = "", **environment: str) -> str:
    """The output of a command that must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, input=stdin, capture_output=True, text=True, env=os.environ | environment
    )
    if done.returncode != 0:
        raise AssertionError(f"{words} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def example(language: str, manual: str = "applications", number: int = 0) -> str:
    """One of a manual's examples in that language."""
    page = (ROOT / f"docs/{manual}.md").read_text()
    return str(re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)[number])


@dataclass
class Tensor:
    """As much of a PyTorch tensor as a launch looks at."""

    address: int
    shape: tuple[int, ...]
    steps: tuple[int, ...]
    dtype: Any = None
    device: Any = None

    def data_ptr(self) -> int:
        return self.address

    def stride(self) -> tuple[int, ...]:
        return self.steps


class Suite(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    @classmethod
    def write(cls, name: str, text: str) -> Path:
        (cls.folder / name).write_text(text)
        return cls.folder / name

    @classmethod
    def compile(cls, name: str, source: str, *flags: str) -> Path:
        """`source` is a shipped kernel's name, or the text of a kernel file or a graph."""
        path = ROOT / f"configs/kernels/{source}.toml" if source.isidentifier() else None
        path = path or cls.write(f"{name}.source", source)
        run(os.environ["WAVESMITH"], "compile", path, "--name", name, "-o", cls.folder, *flags)
        return cls.folder / f"{name}.toml"


def kernel_text(compute: str, assume: str = "", **types: str) -> str:
    lines = [f'{name} = "{type_}"' for name, type_ in types.items()]
    return "\n".join(['name = "k"', f"compute = '''{compute}'''", "[types]", *lines, assume])
