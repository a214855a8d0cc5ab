"""What plugins print, and how they die as they are unloaded, leave the results true."""

import itertools
import json
import os

from workplace import EXPERIMENT, Workplace

PLUGINS = ("--plugin-path", os.environ["TEST_PLUGINS"])
PIPELINE = """extends = "default"
pass = [{ name = "Noisy", after = "ChooseTiling" }, { name = "Loud", after = "Noisy" }]
"""
NOISY = ("--pipeline", "p.toml", *PLUGINS)
COMMANDS = [
    ("opt", "k.toml"),
    ("compile", "k.toml", "-o", "out"),
    ("run", "k.toml", "--size", "i=3,j=5"),
    ("plugins", "Noisy"),
]
ENDINGS = ["global", "local", "atexit", "destructor"]


class Ending(Workplace):
    def setUp(self) -> None:
        super().setUp()
        self.write("p.toml", PIPELINE)
        self.write("e.toml", EXPERIMENT)

    def test_all_that_a_plugin_prints_goes_to_standard_error(self) -> None:
        done = self.call("opt", "k.toml", *NOISY)
        self.assertEqual(done.stdout, self.output("opt", "k.toml"))
        for way, stage in itertools.product(["printf", "cout", "write"], ["load", *ENDINGS]):
            self.assertIn(f"{way} {stage}\n", done.stderr)
        for words in [*COMMANDS, ("plugins",), ("sweep", "e.toml", "-o", "sweep")]:
            self.assertIs(json.loads(self.output(*words, *NOISY, "--json"))["ok"], True, words)
            self.assertNotRegex(self.output(*words, *NOISY), "(printf|cout|write) load", words)
        self.assertEqual(self.output("opt", "k.toml", *NOISY, "-o", "/dev/stdout"), done.stdout)

    def test_a_crash_keeps_what_was_printed_before_it(self) -> None:
        dying = ("env", f"TMPDIR={self.folder}", "Noisy=crash in apply")
        done = self.call("opt", "k.toml", *NOISY, "--json", under=dying)
        self.assertEqual(done.returncode, 3)
        self.assertRegex(json.loads(done.stdout)["error"]["message"], "^Noisy crashed")
        self.assertIn("printf apply\n", done.stderr)

    def test_a_death_at_unloading_is_laid_at_the_right_door(self) -> None:
        deaths = itertools.product(["Noisy", "Loud"], ["crash", "throw"], ENDINGS)
        for plugin, death, stage in deaths:
            under = ("env", f"{plugin}={death} in {stage}")
            done = self.call("opt", "k.toml", *NOISY, "--json", under=under)
            report = json.loads(done.stdout)
            self.assertEqual((done.returncode, report["ok"]), (3, False), under)
            self.assertEqual(report["error"]["kind"], "plugin_failed")
            blamed = "Loud or Noisy" if stage == "destructor" else plugin
            self.assertRegex(report["error"]["message"], f"^{blamed} crashed: .* being unloaded$")
            self.assertIn(f"wavesmith: {report['error']['message']}\n", done.stderr)

    def test_the_results_and_an_earlier_error_are_still_told(self) -> None:
        dying = ("env", "Noisy=crash in global")
        for words in COMMANDS:
            expected = json.loads(self.output(*words, *NOISY, "--json"))
            done = self.call(*words, *NOISY, "--json", under=dying)
            report = json.loads(done.stdout)
            self.assertEqual(done.returncode, 3)
            self.assertEqual(report, expected | {"ok": False, "error": report["error"]})
        done = self.call("opt", "k.toml", *NOISY, under=dying)
        self.assertEqual((done.returncode, done.stdout), (3, self.output("opt", "k.toml")))
        done = self.call("opt", "k.toml", *NOISY, "--set", "Noisy.x=1", "--json", under=dying)
        message = json.loads(done.stdout)["error"]["message"]
        self.assertRegex(message, "no option 'x'.*; then Noisy crashed")

    def test_a_hang_at_unloading_meets_the_time_limit(self) -> None:
        words = ("opt", "k.toml", "--pass", "Noisy", *PLUGINS, "--time-limit", "2")
        done = self.call(*words, under=("env", "Noisy=hang in destructor"))
        self.assertEqual(done.returncode, 3)
        self.assertRegex(done.stderr, "wavesmith: Noisy did not finish .* being unloaded")

    def test_closed_and_full_streams(self) -> None:
        def shell(redirection: str) -> tuple[str, ...]:
            return ("sh", "-c", f'"$0" "$@" {redirection}')

        quiet = self.output("opt", "k.toml", *NOISY, under=shell("2>&-"))
        self.assertEqual(quiet, self.output("opt", "k.toml"))
        for redirection in (">&-", ">/dev/full"):
            under = shell(redirection)
            self.refused("cannot write to standard output", "opt", "k.toml", under=under)
