"""A built or installed wavesmith, which may have come from another machine."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kernels import Failed


@dataclass(frozen=True)
class Formula:
    compute: str
    types: str  # "f16: A B; f32: D"

    def __str__(self) -> str:
        return "; ".join([*self.compute.splitlines(), self.types])

    def text(self) -> str:
        groups = [group.split(":") for group in self.types.split(";")]
        types = [f"{name} = '{kind.strip()}'" for kind, names in groups for name in names.split()]
        return f"name = 'formula'\ncompute = '''{self.compute}'''\n[types]\n" + "\n".join(types)


@dataclass(frozen=True)
class Product:
    prefix: Path
    scratch: Path
    flags: str  # for every compile

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def file_of(self, kernel: str | Formula) -> Path:
        """A string is a shipped kernel's name, or a path."""
        if isinstance(kernel, Formula):
            file = self.folder() / "formula.toml"
            file.write_text(kernel.text())
            return file
        shipped = self.prefix / f"share/wavesmith/kernels/{kernel}.toml"
        return shipped if kernel.isidentifier() else Path(kernel)

    def command(self, verb: str, kernel: str | Formula, flags: str) -> list[str]:
        return [str(self.prefix / "bin/wavesmith"), verb, str(self.file_of(kernel)),
                "--target=sm_90", *shlex.split(f"{self.flags} {flags}")]

    def execute(self, command: Sequence[str], seconds: int) -> tuple[int | None, str, str]:
        """The status, which is None if time ran out, the output and the errors."""
        libraries = filter(None, [os.environ.get("LD_LIBRARY_PATH"), str(self.prefix / "lib")])
        environment = os.environ | {"LD_LIBRARY_PATH": ":".join(libraries)}
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                              errors="replace", env=environment, process_group=0) as process:
            try:
                output, errors = process.communicate(timeout=seconds)
                return process.returncode, output, errors
            except subprocess.TimeoutExpired:
                # With its children, since one that hangs on the GPU would slow all the others.
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                return None, "", f"it took more than {seconds} s"

    def compile(self, kernel: str | Formula, flags: str = "") -> Path:
        folder = self.folder()
        command = [*self.command("compile", kernel, flags), "--name=ours", "-o", str(folder)]
        status, _, errors = self.execute(command, 120)
        if status != 0:
            raise Failed(errors.strip())
        return folder / "ours.toml"
