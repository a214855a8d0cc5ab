"""What today's wavesmith does with the folder of a sweep that a release ran in two shards."""

import csv
import json
from typing import Any

from support import Suite

SWEEP = ("sweep", "experiment.toml", "-o", "sweep")


class Folder(Suite):
    def files(self, folder: str = "sweep") -> dict[str, bytes]:
        top = self.folder / folder
        return {str(f.relative_to(top)): f.read_bytes() for f in top.rglob("*") if f.is_file()}

    def rows(self, folder: str = "sweep") -> list[dict[str, Any]]:
        lines = (self.folder / folder / "results.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def cells(self, folder: str) -> list[dict[str, str]]:
        return list(csv.DictReader((self.folder / folder / "results.csv").read_text().splitlines()))

    def test_a_merge_gives_every_stored_figure_again(self) -> None:
        report = self.report("sweep", "experiment.toml", "-o", "new", "--merge", "sweep")
        self.assertEqual((report["variants"], report["examined"]), (3, 0))
        for read in (self.rows, self.cells):
            for old, new in zip(read("sweep"), read("new"), strict=True):
                del old["command"]  # It holds the kernel's path.
                self.assertEqual({key: new.get(key) for key in old}, old)

    def test_a_merge_takes_no_result_for_another_question(self) -> None:
        self.assertIn("missing shard", self.refusal(*SWEEP, "--merge", "--skip", "Simplify"))
        self.edit("scale.toml", "a * X", "a + X")
        self.assertIn("missing shard", self.refusal(*SWEEP, "--merge"))

    def test_a_merge_takes_a_targets_results_for_its_products(self) -> None:
        self.assertEqual(self.report(*SWEEP, "--merge", "--target", "MI300A")["variants"], 3)

    def test_a_new_sweep_measures_afresh_and_loses_nothing(self) -> None:
        self.edit("sweep/results.jsonl", '"wavesmith":"0.1.0"', '"wavesmith":"0.0.1"')
        before = self.files()
        self.report(*SWEEP, "--shard", "1/3")
        self.assertLess(before.items(), self.files().items())
        for _ in range(2):
            self.report(*SWEEP)
            for name, content in before.items():
                is_state = name.startswith(("cache/", "shards/"))
                self.assertEqual(self.files()[name if is_state else f"from-0.0.1/{name}"], content)
        self.assertEqual(len(self.files("sweep/cache")), 6)
        today = self.output("--version").split()[1]
        self.assertEqual([row["wavesmith"] for row in self.rows()], [today] * 3)

    def test_a_newer_format_is_refused_and_left_alone(self) -> None:
        record = "cache/" + min(self.files("sweep/cache"))
        for name, flags in [("results.jsonl", []), (record, ["--merge"])]:
            for version, reason in [
                ("2", "a sweep's result of version 2"),
                ('"x"', "whole number"),
            ]:
                self.edit(f"sweep/{name}", '"format":1', f'"format":{version}')
                before = self.files()
                self.assertRegex(self.refusal(*SWEEP, *flags), f"{name}: .*{reason}")
                self.assertEqual(self.files(), before)
            self.edit(f"sweep/{name}", '"format":1,', "")
        self.assertEqual(self.report(*SWEEP, "--merge")["variants"], 3)
