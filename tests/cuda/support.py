"""What the CUDA suites share. CMakeLists.txt sets the variables that they read."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest.mock import patch

HERE = Path(__file__).resolve().parent
MOCK = os.environ.get("MOCK_CUDA", "")
TOOLKIT = Path(os.environ.get("CUDA_ROOT", "/absent"))
STUB = TOOLKIT / "lib64/stubs/libcuda.so"
TENSOR_MAP = (
    "tensor_maps = [{ offset = 128, element_bytes = 4, swizzle_bytes = 128, box = [32, 8], "
    'base = "X", sizes = ["4", "ceil_div(i, 4)"], strides = ["16"] }]'
)

needs_mock = unittest.skipUnless(MOCK, "there is no cuda.h")
needs_stub = unittest.skipUnless(STUB.exists(), "the toolkit has no stub of the driver")
needs_ptxas = unittest.skipUnless((TOOLKIT / "bin/ptxas").exists(), "there is no ptxas")


class Suite(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.log = self.folder / "log"
        variables = {"CUDA_MOCK_LOG": str(self.log), "LD_LIBRARY_PATH": os.path.dirname(MOCK)}
        self.enterContext(patch.dict(os.environ, variables))
        shutil.copy(HERE / "copy.ptx", self.folder)
        # The runner reads nothing of a target but its name and its usual runner.
        target = (HERE / "../../configs/targets/gfx942.toml").read_text()
        target = target.replace("gfx942", "sm_90").replace('runner = "emulator"', "")
        (self.folder / "target.toml").write_text(target)

    def kernel(self, old: str = "", new: str = "") -> Path:
        """copy.toml, perhaps edited."""
        text = (HERE / "copy.toml").read_text()
        self.assertIn(old, text)
        (self.folder / "copy.toml").write_text(text.replace(old, new))
        return self.folder / "copy.toml"

    def cubin_kernel(self) -> Path:
        command = [str(TOOLKIT / "bin/ptxas"), "-arch=sm_90", "copy.ptx", "-o", "copy.cubin"]
        subprocess.run(command, cwd=self.folder, check=True)
        return self.kernel("copy.ptx", "copy.cubin")

    def with_tensor_map(self) -> Path:
        """It sees X as rows of 4 elements."""
        ptx = self.folder / "copy.ptx"
        ptx.write_text(ptx.read_text().replace("[20]", "[256]"))
        return self.kernel("arguments = [", TENSOR_MAP + "\narguments = [")

    def calls(self, start: str) -> list[str]:
        return [line for line in self.log.read_text().splitlines() if line.startswith(start)]
