"""What the suites on plugins from outside share."""

import json
import os
from typing import Any

from workplace import Workplace

PLUGINS = os.environ["TEST_PLUGINS"]
PRODUCT = """name = "product"
compute = "D[m,n] = sum(A[m,k] * B[n,k])"
types = { A = "f16", B = "f16", D = "f16" }
assume = { align = 16, multiple_of = { n = 8, k = 64 } }
"""
LARGE = ("--size", "m=4096,n=4096,k=4096")


class WithOutsider(Workplace):
    def setUp(self) -> None:
        super().setUp()
        self.write("product.toml", PRODUCT)
        self.under = ("env", f"TMPDIR={self.folder}")

    def placed(self, name: str, place: str, act: str = "") -> tuple[str, str]:
        """The flag for a pipeline that has the plugin, as in placed("Outsider", 'after = "X"')."""
        options = f'options.{name}.act = "{act}"\n' if act else ""
        text = f'extends = "default"\nplugin_path = ["{PLUGINS}"]\n{options}'
        return "--pipeline", self.write("p.toml", f'{text}[[pass]]\nname = "{name}"\n{place}\n')

    def report(self, *words: str) -> Any:
        return json.loads(self.output(*words, "--json"))

    def failure(self, status: int, *words: str) -> str:
        done = self.call(*words, under=self.under)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stderr
