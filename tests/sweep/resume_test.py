"""The cache, kills, workers and shards."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

from support import ON_SCALE, PROBED, PROBES, WAVESMITH, Suite, pipeline_with

GRID = (
    ON_SCALE
    + """pipeline = "probe.toml"
    baseline = { ChooseTiling.tile = [4, 256] }
    [vary]
    ChooseTiling.tile = [[4, 64], [8, 64], [4, 128]]
    Probe.act = ["idle", "mark", "refuse"]
    """
)
GRID_VARIANTS = 10
SEARCH = GRID + "target = ['gfx942', 'gfx950']\n[search]\nbudget = 4"


#: Each record's inode, which changes when it is written again, and its fields.
Records = dict[Path, tuple[int, dict[str, Any]]]


class Resuming(Suite):
    def records(self) -> Records:
        files = self.folder.glob("out/cache/*.json")
        return {file: (file.stat().st_ino, json.loads(file.read_text())) for file in files}

    def check_kept(self, kept: Records) -> None:
        """A record is written again only to note that it has passed the full check."""
        now = self.records()
        for file, (inode, fields) in kept.items():
            if now[file][0] != inode:
                self.assertNotIn("awaits_full_check", now[file][1])
                self.assertEqual(now[file][1] | {"awaits_full_check": True}, fields)

    def kill_at(self, count: int) -> None:
        with subprocess.Popen(
            [WAVESMITH, "sweep", "e.toml", "-o", "out", "-j2"],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        ) as process:
            while process.poll() is None and len(self.records()) < count:
                time.sleep(0.002)
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)

    def test_kills_lose_nothing_and_repeat_nothing(self) -> None:
        for experiment in (GRID, SEARCH):
            self.write("e.toml", experiment)
            total = self.examined("-j1", out="unbroken")
            kept: Records = {}
            for count in (0, 1, 4, 6):
                self.kill_at(count)
                self.check_kept(kept)
                kept = self.records()
            self.assertEqual(self.examined("-j3"), total - len(kept))
            self.check_kept(kept)
            self.assertEqual(self.results("out"), self.results("unbroken"))
            # The last moment: every variant is known, and the results are being written.
            (self.folder / "out/results.jsonl").unlink()
            self.assertEqual(self.examined(), 0)
            self.assertEqual(self.results("out"), self.results("unbroken"))
            for out in ("out", "unbroken"):
                shutil.rmtree(self.folder / out)

    def test_a_damaged_record_is_done_again(self) -> None:
        rows = self.rows_of(PROBED + "vary.Probe.count = [1, 2]")
        os.truncate(min(self.records()), 100)
        self.assertEqual(self.examined(), 1)
        self.assertEqual(self.rows(), rows)

    def test_a_failure_is_tried_again_on_request(self) -> None:
        self.rows_of(PROBED + "vary.Probe.act = ['idle', 'refuse']")
        self.assertEqual((self.examined(), self.examined("--retry-failed")), (0, 1))

    def test_the_key_covers_what_a_result_depends_on(self) -> None:
        def append(name: str) -> None:
            with open(self.folder / name, "a") as file:
                file.write("\n# more\n")

        (self.folder / "plugins").mkdir()
        shutil.copy(PROBES / "Probe.so", self.folder / "plugins")
        shutil.copy(WAVESMITH.parent.parent / "share/wavesmith/targets/gfx942.toml", self.folder)
        self.write("base.toml", pipeline_with("Probe", "ChooseTiling", Path("plugins")))
        self.write("probe.toml", 'extends = "base.toml"')
        experiment = PROBED + 'target = "gfx942.toml"\nvary.skip = [[], ["Probe"]]\n'
        self.rows_of(experiment)
        for name, affected in {
            "e.toml": 0,
            "scale.toml": 2,
            "probe.toml": 2,
            "base.toml": 2,
            "gfx942.toml": 2,
            "plugins/Probe.so": 1,
        }.items():
            append(name)
            self.assertEqual(self.examined(), affected, name)
        self.assertEqual(self.examined("--set", "Probe.count=5"), 1)
        for changed in (experiment + "seed = 1", experiment.replace("512", "256")):
            self.write("e.toml", changed)
            self.assertEqual(self.examined(), 2, changed)
        moved = self.folder / "moved"
        shutil.copytree(self.folder, moved, ignore=shutil.ignore_patterns("moved"))
        self.folder = moved
        self.assertEqual(self.examined(), 0)


class Shards(Suite):
    def test_a_merge_equals_a_single_run(self) -> None:
        for name, experiment in {"grid": GRID, "search": SEARCH}.items():
            with self.subTest(name):
                self.write("e.toml", experiment)
                total = self.examined(out=name)
                parts = [f"{name}{i}" for i in (1, 2, 3)]
                done = [self.examined("--shard", f"{part[-1]}/3", out=part) for part in parts]
                self.assertEqual(sum(done), total)
                self.assertLess(max(done), total)
                self.assertFalse((self.folder / parts[0] / "results.csv").exists())
                self.sweep("--merge", *parts, out=f"{name}-merged")
                self.assertEqual(self.results(f"{name}-merged"), self.results(name))

    def test_shards_share_a_folder_and_the_merge_names_those_missing(self) -> None:
        self.write("e.toml", GRID)
        self.assertIn("no shard has run", self.sweep("--merge", status=2).err)
        self.sweep("--shard", "2/4")
        self.assertIn("missing shards 1/4, 3/4, 4/4:", self.sweep("--merge", status=2).err)
        command = [str(WAVESMITH), "sweep", "e.toml", "-o", "out", "--shard"]
        together = [
            subprocess.Popen([*command, shard], cwd=self.folder, stdout=subprocess.DEVNULL)
            for shard in ("1/4", "0/4")  # 0/4 is 4/4
        ]
        self.assertEqual([process.wait() for process in together], [0, 0])
        self.assertIn("missing shard 3/4:", self.sweep("--merge", status=2).err)
        self.assertFalse((self.folder / "out/results.csv").exists())
        self.sweep("--shard", "3/4")
        self.assertEqual(self.sweep("--merge", "--json").json["variants"], GRID_VARIANTS)
        self.sweep(out="single")
        self.assertEqual(self.results("out"), self.results("single"))
        # Results of other options are not these shards'.
        other = self.sweep("--merge", "--set", "Probe.count=2", status=2)
        self.assertIn("missing shards 1/4, 2/4, 3/4, 4/4:", other.err)
