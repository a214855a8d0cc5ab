"""The tree keeps to its layers, and the check notices a tree that does not."""

import os
import tempfile
import unittest
from pathlib import Path

from layers import Use, crossings, includes, layer_of, mentions, shipped_names

ROOT = Path(__file__).resolve().parent.parent.parent


def uses_of_targets() -> list[Use]:
    """CMakeLists.txt lists them."""
    lines = Path(os.environ["USES"]).read_text().splitlines()
    pairs = [[Path(path).resolve() for path in line.split("\t")] for line in lines]
    return [
        (user.relative_to(ROOT), used.relative_to(ROOT))
        for user, used in pairs
        if used.is_relative_to(ROOT) and not used.is_relative_to(ROOT / "build")
    ]


class Tree(unittest.TestCase):
    def check(self, uses: list[Use]) -> None:
        self.assertEqual(crossings(uses), [])
        seen = {(layer_of(user), layer_of(used)) for user, used in uses}
        self.assertLess({("host", "core"), ("plugins/passes/Simplify", "sdk")}, seen)

    def test_includes(self) -> None:
        self.check(list(includes(ROOT)))

    def test_links(self) -> None:
        self.check(uses_of_targets())

    def test_core_and_host_name_no_plugin_and_no_target(self) -> None:
        self.assertLess({"Simplify", "EmitAMDGPU", "hip", "gfx942"}, shipped_names(ROOT))
        self.assertEqual(mentions(ROOT), [])


class Faults(unittest.TestCase):
    def tree(self, files: dict[str, str]) -> Path:
        root = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        return root

    def test_each_crossing_is_found(self) -> None:
        for user, spelling, used in [
            ("plugins/passes/A/a.cpp", '"../B/b.hpp"', "plugins/passes/B/b.hpp"),
            ("plugins/passes/A/A_test.cpp", "<core/b.hpp>", "core/b.hpp"),
            ("plugins/passes/A/a.cpp", '"../test_support.hpp"', "plugins/passes/test_support.hpp"),
            ("sdk/include/a.hpp", '"core/b.hpp"', "core/b.hpp"),
            ("core/a.cpp", '"host/b.hpp"', "host/b.hpp"),
            ("host/a.cpp", '"plugins/runners/B/b.hpp"', "plugins/runners/B/b.hpp"),
            ("host/a.cpp", '"../tests/b.hpp"', "tests/b.hpp"),
        ]:
            root = self.tree({user: f"#include {spelling}\n", used: ""})
            self.assertEqual(crossings(includes(root)), [f"{user} uses {used}"])

    def test_a_plugin_may_not_include_from_the_root(self) -> None:
        self.assertEqual(len(crossings([(Path("plugins/passes/A/a.cpp"), Path())])), 1)

    def test_each_name_is_found(self) -> None:
        root = self.tree(
            {
                "configs/targets/chip.toml": "",
                "plugins/passes/A/CMakeLists.txt": "wavesmith_add_plugin(Tidy)",
                "core/a.cpp": 'bool b = name == "//" || name == "Tidy"; // chip',
                "host/a.cpp": "/* Tidy */ int chip, chips;",
            }
        )
        self.assertEqual(mentions(root), ["core/a.cpp names Tidy", "host/a.cpp names chip"])
