"""Programs written for a release, on today's wavesmith."""

import re
import subprocess

from header_facts import facts_of
from support import BUILD, PLUGINS, RELEASE, Suite

ROWS = str(RELEASE / "programs/rows.toml")
INTERPRETED = ("--runner", "interpreter", "--size", "i=3,j=70")


class Programs(Suite):
    def test_the_plugins_use_the_whole_table(self) -> None:
        facts = facts_of(RELEASE / "include", ["plugin.h"])
        table = {key.removeprefix("ws_api.") for key in facts if key.startswith("ws_api.")}
        sources = "".join(file.read_text() for file in RELEASE.glob("programs/*.[ch]"))
        used = set(re.findall(r"(?:CALL\(|api->)(\w+)", sources))
        self.assertEqual(table - used, {"struct_size"})  # which WS_HAS reads

    def test_a_pass_in_c_gets_the_answers_that_it_expects(self) -> None:
        words = ("scale_early.graph", "--pass", "EveryCall", *PLUGINS)
        report = self.report("opt", *words)
        self.assertEqual(report["graph_before"], self.output("opt", words[0], "--no-passes"))
        self.assertEqual(report["passes"][0]["remarks"], self.output("--version").split()[1:])
        self.assertIn("every_call_made", report["graph"])
        self.right_run(*words, *INTERPRETED)
        failed = self.report("opt", *words, "--set", "EveryCall.whole=1", status=3)
        self.assertIn("EveryCall failed: expected", failed["error"]["message"])

    def test_an_emitter_and_a_runner_in_c(self) -> None:
        data = ("--size", "i=3,j=70", "--stride", "X=99", "--offset", "Y=3")
        self.right_run("scale.toml", "--pipeline", ROWS, "--runner", "RowRunner", *PLUGINS, *data)

    def test_a_frontend_in_c(self) -> None:
        pipeline = ("--pipeline", str(RELEASE / "programs/frontend.toml"))
        report = self.right_run("scale.toml", *pipeline, *PLUGINS, "--size", "i=3,j=70")
        self.assertEqual(
            (report["frontend"]["name"], report["runner"]), ("ScaleFrontend", "emulator")
        )

    def test_a_runner_of_graphs_in_c(self) -> None:
        data = ("--size", "i=3,j=70", "--stride", "X=99", "--offset", "Y=3")
        report = self.right_run(
            "scale_early.graph", "--no-passes", "--runner", "ScaleRunner", *PLUGINS, *data
        )
        self.assertEqual(report["rows_done"], 3)

    def test_a_pass_in_cpp(self) -> None:
        self.edit("scale.toml", "a * X[i,j]", "a * sigmoid(X[i,j])")
        words = ("scale.toml", "--pass", "FindSigmoids", *PLUGINS)
        self.assertIn("  Sigmoid(", self.output("opt", *words))
        self.right_run(*words, *INTERPRETED)

    def test_an_application(self) -> None:
        subprocess.run([BUILD / "frozen_application", BUILD / "plugins", ROWS], check=True)
