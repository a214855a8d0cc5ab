"""A sweep replaces its own results, and nothing of the user's."""

import csv
import os
import shutil
import threading

from support import CORNER, ON_SCALE, Suite, pipeline_with

TWO = ON_SCALE + "vary.ChooseTiling.tile = [[4, 64], [8, 64]]"
THREE = TWO.replace("]]", "], [4, 256]]")
WINNER = "winners/i512-j512-gfx942.toml"
RESULTS = ["results.csv", "results.jsonl", "report.html", WINNER]


class Folder(Suite):
    def everything(self) -> dict[str, bytes]:
        return {str(f): f.read_bytes() for f in (self.folder / "out").rglob("*") if f.is_file()}

    def check_refused(self, name: str, *flags: str) -> None:
        """Before any work, which would show in the cache."""
        before = self.everything()
        self.assertIn(f"will not overwrite out/{name} (", self.sweep(*flags, status=2).err)
        self.assertEqual(self.everything(), before)

    def test_a_file_of_the_users_own_stays_until_forced(self) -> None:
        self.write("e.toml", TWO)
        for name in RESULTS:
            self.write(f"out/{name}", "id,mine\n")
            self.check_refused(name)
            self.sweep("--force")
            self.assertNotIn("mine", self.read(f"out/{name}"))
            shutil.rmtree(self.folder / "out")

    def test_an_edit_stops_a_sweep_and_a_merge_but_no_shard(self) -> None:
        self.rows_of(TWO)
        self.write("e.toml", THREE)
        for name in RESULTS:
            before = self.read(f"out/{name}")
            self.write(f"out/{name}", before.replace("64", "32"))
            self.check_refused(name)
            self.sweep("--shard", "1/1")
            self.check_refused(name, "--merge")
            self.write(f"out/{name}", before)
        self.sweep("--merge")
        self.assertEqual(len(list(csv.DictReader(self.read("out/results.csv").splitlines()))), 3)

    def test_it_goes_on_in_a_copy_that_lacks_some_files(self) -> None:
        self.rows_of(TWO)
        self.write("e.toml", THREE)
        self.sweep(out="whole")
        for number, missing in enumerate([*RESULTS, "cache"]):
            copy = shutil.copytree(
                self.folder / "out",
                self.folder / str(number),
                ignore=shutil.ignore_patterns(missing.rpartition("/")[2]),
            )
            self.sweep(out=copy.name)
            self.assertEqual(self.results(copy.name), self.results("whole"))
            self.assertEqual(list(copy.glob("from-*")), [])

    def test_a_file_that_comes_during_the_sweep_stays(self) -> None:
        self.write("greedy.toml", pipeline_with("Greedy", "ChooseTiling", CORNER.parent))
        self.write("e.toml", ON_SCALE + 'pipeline = "greedy.toml"')
        os.mkfifo(self.folder / "nothing.now")  # which the pass reads, and so waits for us

        def interfere() -> None:
            with open(self.folder / "nothing.now", "w"):
                self.write("out/results.csv", "mine\n")
                (self.folder / "nothing.now").unlink()

        threading.Thread(target=interfere, daemon=True).start()
        self.assertIn("will not overwrite out/results.csv (", self.sweep(status=2).err)
        self.assertEqual(set(os.listdir(self.folder / "out")), {"cache", "plugins", "results.csv"})
        (self.folder / "out/results.csv").rename(self.folder / "mine.csv")
        self.assertEqual((self.examined(), self.read("mine.csv")), (0, "mine\n"))

    def test_an_edited_winner_outlives_its_case(self) -> None:
        self.rows_of(TWO)
        mine = self.read(f"out/{WINNER}").replace("64", "128")
        self.write(f"out/{WINNER}", mine)
        self.rows_of(TWO.replace("i = 512", "i = 256"))
        self.rows_of(TWO.replace("i = 512", "i = 128"), "--force")
        self.assertEqual(self.read(f"out/{WINNER}"), mine)
        self.assertEqual(len(list(self.folder.glob("out/winners/*"))), 2)
