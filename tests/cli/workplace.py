"""What the command-line suites in Python share. CMakeLists.txt sets WAVESMITH."""

import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
WAVESMITH = os.environ["WAVESMITH"]

SCALE = '''name = "scale"
compute = """
T[i,j] = a * X[i,j]
Z[i,j] = T[i,j]"""

[types]
X = "f16"
Z = "f32"
a = "f32"
'''
GEMM = (CONFIGS / "kernels/gemm_f16.toml").read_text()
PIPELINE = 'extends = "default"\n\n[options.ChooseTiling]\ntile = [4, 64]\n'
EXPERIMENT = """kernel = "k.toml"
sizes = [{ i = 64, j = 256 }]
target = "gfx942"

[vary]
"ChooseTiling.tile" = [[4, 64], [8, 64]]
"""


def npy(shape: tuple[int, ...], values: list[float]) -> bytes:
    header = str({"descr": "<f4", "fortran_order": False, "shape": shape}).ljust(117) + "\n"
    return b"\x93NUMPY\1\0\x76\0" + header.encode() + struct.pack(f"<{len(values)}f", *values)


class Workplace(unittest.TestCase):
    """Each test runs its commands in a folder of its own, which starts with k.toml."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.write("k.toml", SCALE)

    def write(self, name: str, text: str) -> str:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(text.encode())
        return name

    def files(self, name: str = ".") -> dict[str, bytes | None]:
        """All that a folder holds, with None for a folder."""
        top = self.folder / name
        return {
            str(path.relative_to(top)): path.read_bytes() if path.is_file() else None
            for path in top.rglob("*")
        }

    def call(
        self, *words: str, under: tuple[str, ...] = (), inside: str = "."
    ) -> subprocess.CompletedProcess[str]:
        """`under` is a command such as env or prlimit, which then runs wavesmith."""
        return subprocess.run(
            [*under, WAVESMITH, *words],
            cwd=self.folder / inside,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )

    def output(self, *words: str, under: tuple[str, ...] = (), inside: str = ".") -> str:
        done = self.call(*words, under=under, inside=inside)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def compiled(self, *words: str, under: tuple[str, ...] = ()) -> dict[str, bytes | None]:
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            self.output("compile", *words, "-o", out, under=under)
            return self.files(out)

    def refused(self, cause: str, *words: str, under: tuple[str, ...] = ()) -> None:
        """The command must end with status 2, name the cause and leave every file as it was."""
        before = self.files()
        done = self.call(*words, under=under)
        self.assertEqual(done.returncode, 2, done.stderr[:500])
        self.assertRegex(done.stderr, "^wavesmith: .*" + cause)
        self.assertEqual(self.files(), before)
