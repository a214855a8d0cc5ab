"""A command replaces only what wavesmith wrote, and nobody has changed since."""

import json
import os
import shutil
import subprocess

from workplace import SCALE, WAVESMITH, Workplace

COMPILE = ("compile", "k.toml", "-o", "out")
OTHER = ("--set", "ChooseTiling.tile=[8,64]")
SUFFIXES = ["hsaco", "s", "h", "toml"]
OPT = ("opt", "k.toml", "-o", "g")


class Compiling(Workplace):
    def setUp(self) -> None:
        super().setUp()
        self.output(*COMPILE)
        self.first = self.files("out")
        self.second = self.compiled("k.toml", *OTHER)

    def assert_replaced(self, *flags: str, out: str = "out") -> None:
        self.output("compile", "k.toml", "-o", out, *OTHER, *flags)
        self.assertEqual(self.files(out), self.second)

    def test_its_own_files_are_replaced_wherever_they_have_been_copied(self) -> None:
        self.assertFalse(self.first.items() & self.second.items())
        shutil.copytree(self.folder / "out", self.folder / "copy", copy_function=shutil.copyfile)
        self.assert_replaced(out="copy")
        self.write("k.toml", SCALE.replace("a * X", "a + X"))
        for target in ("sm_90", "gfx950", "sm_90", "gfx942"):
            self.output(*COMPILE, "--target", target)
            self.output(*COMPILE, "--target", target, *OTHER)
        (self.folder / "out/scale.toml").unlink()
        self.output(*COMPILE, "--target", "sm_90")

    def test_any_edit_of_any_file_stops_it(self) -> None:
        for name, before in self.first.items():
            assert before
            middle = len(before) // 2
            for edited in [
                before[:middle] + bytes([before[middle] ^ 1]) + before[middle + 1 :],
                b"\n" + before,
                before + b"# mine\n",
                before[:-1] + b" mine\n",
                before[:middle],
            ]:
                (self.folder / "out" / name).write_bytes(edited)
                self.refused(rf"will not overwrite out/{name} \(", *COMPILE)
                self.refused(rf"will not overwrite out/{name} \(", *COMPILE, *OTHER)
            (self.folder / "out" / name).write_bytes(before)
        self.assert_replaced()

    def test_edited_assembly_runs_and_stays_until_forced(self) -> None:
        for name, old, new in [
            ("out/scale.s", "s_endpgm", "s_nop 1\n  s_endpgm"),
            ("out/scale.toml", "scale.hsaco", "scale.s"),
        ]:
            self.write(name, (self.folder / name).read_text().replace(old, new))
        self.output("run", "out/scale.toml", "--size", "i=3,j=5")
        self.refused("out/scale.s, out/scale.toml .*--force", *COMPILE)
        self.assert_replaced("--force")

    def test_sealed_assembly_gives_the_same_code(self) -> None:
        text = (self.folder / "out/scale.toml").read_text()
        self.write("out/text.toml", text.replace("scale.hsaco", "scale.s"))
        hashes = {
            json.loads(self.output("run", file, "--size", "i=3,j=5", "--json"))["code_sha256"]
            for file in ("k.toml", "out/scale.toml", "out/text.toml")
        }
        self.assertEqual(len(hashes), 1)

    def test_a_file_of_the_users_own_stays_and_an_empty_one_goes(self) -> None:
        for suffix in SUFFIXES:
            self.write(f"{suffix}/scale.{suffix}", "mine\n")
            self.refused(f"{suffix}/scale.{suffix} ", "compile", "k.toml", "-o", suffix)
            self.write(f"{suffix}/scale.{suffix}", "")
            self.assert_replaced(out=suffix)

    def test_force_spares_the_input(self) -> None:
        words = ("compile", "k.toml", "-o", ".", "--name", "k", "--force")
        self.refused("would overwrite the input k.toml", *words)

    def test_siblings_may_be_missing(self) -> None:
        for kept in SUFFIXES:
            self.output(*COMPILE)
            for suffix in set(SUFFIXES) - {kept, "hsaco"}:
                (self.folder / f"out/scale.{suffix}").unlink()
            if kept == "hsaco":  # nothing vouches for it, but it is what would be written
                self.refused("out/scale.hsaco ", *COMPILE, *OTHER)
                self.output(*COMPILE)
            self.assert_replaced()

    def test_what_a_kill_leaves_is_replaced(self) -> None:
        for done in range(1, len(SUFFIXES)):
            shutil.rmtree(self.folder / "out")
            self.output(*COMPILE, "--target", "gfx950")
            for number, suffix in enumerate(SUFFIXES):
                name = f"scale.{suffix}" if number < done else f".wavesmith-1-{number}"
                (self.folder / "out" / name).write_bytes(self.first[f"scale.{suffix}"] or b"")
            self.output(*COMPILE, *OTHER)
            self.assertLess(self.second.items(), self.files("out").items())

    def test_compiles_at_once_leave_one_whole_set(self) -> None:
        for _ in range(3):
            shutil.rmtree(self.folder / "out")
            together = [
                subprocess.Popen(
                    [WAVESMITH, *COMPILE, *flags], cwd=self.folder, stdout=subprocess.DEVNULL
                )
                for flags in [(), OTHER] * 4
            ]
            self.assertEqual({process.wait() for process in together}, {0})
            self.assertIn(self.files("out"), [self.first, self.second])

    def test_links_are_followed_and_stay(self) -> None:
        (self.folder / "out/scale.h").rename(self.folder / "real.h")
        for name, target in [("h", "../real.h"), ("s", "../absent.s"), ("toml", os.devnull)]:
            (self.folder / f"out/scale.{name}").unlink(missing_ok=True)
            (self.folder / f"out/scale.{name}").symlink_to(target)
        self.output(*COMPILE, *OTHER)
        self.assertEqual((self.folder / "real.h").read_bytes(), self.second["scale.h"])
        self.assertEqual((self.folder / "absent.s").read_bytes(), self.second["scale.s"])
        self.write("real.h", "mine\n")
        self.refused("will not overwrite out/scale.h ", *COMPILE)

    def test_a_build_rule_sees_a_new_time_and_the_old_permissions(self) -> None:
        header = self.folder / "out/scale.h"
        os.utime(header, (1, 1))
        header.chmod(0o600)
        self.output(*COMPILE)
        self.assertGreater(header.stat().st_mtime, 1)
        self.assertEqual(header.stat().st_mode & 0o777, 0o600)


class Others(Workplace):
    def test_graphs_and_drawings(self) -> None:
        for flags in [(), ("--until", "ChooseTiling"), ("--draw", "control"), ()]:
            self.output(*OPT, *flags)
        text = (self.folder / "g").read_text()
        self.assertEqual(self.output("opt", "g", "--no-passes"), self.output("opt", "k.toml"))
        self.output("opt", "g", "--no-passes", "-o", "again")
        self.assertEqual((self.folder / "again").read_text(), text)
        self.write("g", text.replace('"scale"', '"mine"'))
        self.refused("will not overwrite g ", *OPT)
        self.output(*OPT, "--force")
        self.assertEqual((self.folder / "g").read_text(), text)

    def test_a_printed_graph_gives_way_only_to_the_same_one(self) -> None:
        self.write("g", self.output("opt", "k.toml"))
        self.refused("will not overwrite g ", *OPT, *OTHER)
        self.output(*OPT)

    def test_a_log_behind_standard_output_stays(self) -> None:
        self.write("log", "mine\n")
        appending = ("sh", "-c", '"$0" "$@" >> log')
        self.refused("will not overwrite", "opt", "k.toml", "-o", "/dev/stdout", under=appending)

    def test_an_output_of_run_replaces_only_an_array(self) -> None:
        run = ("run", "k.toml", "--size", "i=3,j=5", "--output", "Z=z")
        self.write("z", "mine\n")
        self.refused(r"will not overwrite z \(not a .npy file", *run)
        self.output(*run, "--force")
        before = self.files()
        self.output(*run, "--seed", "1")
        self.assertNotEqual(self.files()["z"], before["z"])
