"""A release's files still open, and a later release's are refused by their version."""

import struct
import tomllib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any
from unittest import skipUnless

from support import PLUGINS, RELU_UPGRADE, Suite

try:
    import wavesmith
except ImportError:
    wavesmith = None
needs_package = skipUnless(wavesmith, "the Python package is built only with nanobind")

GEMM = ("--size", "m=32,n=16,k=80")
SCALE = ("--size", "i=9,j=300")
AS_IT_STANDS = ("--no-passes", "--runner", "interpreter")
WINNER = "sweep/winners/i64-j512-gfx942-a2.0.toml"
MALFORMED = ("0", "-1", "1.0", '"1"', "true", "[1]")


class Recorder:
    """A driver that launches nothing."""

    def __init__(self) -> None:
        self.dispatches: list[Any] = []

    def max_grid(self, workgroup: tuple[int, ...]) -> tuple[int, ...]:
        return (65535,) * 3

    def current_device(self) -> int:
        return 0

    def on_device(self, device: int | None, action: Callable[[int], object]) -> None:
        action(0)

    def load(self, code: bytes, symbols: list[str]) -> list[int]:
        return list(range(len(symbols)))

    def launch(self, function: int, dispatch: Any, stream: int) -> None:
        self.dispatches.append(dispatch)


def dense(mebibyte: int, *shape: int) -> Any:
    strides = (*shape[1:], 1)
    return SimpleNamespace(data_ptr=lambda: mebibyte << 20, shape=shape, stride=lambda: strides)


class Samples(Suite):
    def options_under(self, pipeline: str, *words: str) -> list[tuple[str, dict[str, Any]]]:
        report = self.right_run(*words, "--pipeline", pipeline)
        return [(step["name"], step["options"]) for step in report["passes"]]

    def drops_nan(self, *words: str) -> dict[str, Any]:
        """Runs a stored kernel whose only fault is the old meaning of relu."""
        report = self.report("run", *words, status=1)
        failed = [trial["name"] for trial in report["check"]["trials"] if not trial["ok"]]
        self.assertEqual((failed, report["findings"]), (["wide range"], []))
        return report

    def test_a_kernel_file_gives_the_values_that_it_gave(self) -> None:
        data = ("--fill", "A=1,B=-2,C=100", "--arg", "alpha=0.5,beta=3", "--output", "D=d.npy")
        self.right_run("gemm.toml", *GEMM, *data)
        self.assertTrue((self.folder / "d.npy").read_bytes().endswith(struct.pack("<f", 220) * 512))
        self.assertIn("16", self.refusal("run", "gemm.toml", "--size", "m=16,n=16,k=17"))

    def test_a_written_pipeline(self) -> None:
        steps = self.options_under("pipeline.toml", "gemm.toml", *GEMM)
        names = [name for name, _ in steps]
        self.assertEqual(dict(steps)["ChooseTiling"]["tile"], [16, 16, 16])
        self.assertEqual(names[names.index("LowerTile") + 1], "Simplify")
        self.assertEqual(names[names.index("AddLDS") - 1], "Simplify")
        self.assertTrue({"SwizzleLDS", "RemapWorkgroups"}.isdisjoint(names))

    def test_a_printed_pipeline(self) -> None:
        file = tomllib.loads((self.folder / "printed.toml").read_text())
        steps = self.options_under("printed.toml", "gemm.toml", *GEMM)
        provided = {"FindContractions", "FuseReductions", "LowerReductions", "SelectInstructions",
                    "AllocateRegisters", "InsertWaits", "MergeWaits", "ResolveHazards",
                    "PairInstructions", "HintDelays"}
        self.assertEqual([name for name, _ in steps if name not in provided],
                         [step["name"] for step in file["pass"]])
        for name, options in file["options"].items():
            self.assertLessEqual(options.items(), dict(steps)[name].items())

    def test_a_winner(self) -> None:
        steps = dict(self.options_under(WINNER, "scale.toml", *SCALE))
        file = tomllib.loads((self.folder / WINNER).read_text())
        self.assertEqual(steps["ChooseTiling"]["tile"], file["options"]["ChooseTiling"]["tile"])
        self.assertNotIn("RemapWorkgroups", steps)

    def test_a_target(self) -> None:
        report = self.right_run("gemm.toml", *GEMM, "--target", "target.toml")
        self.assertEqual(report["target"], "gfx90a")
        self.assertGreater(report["model"]["cycles"], 0)

    def test_graph_text_runs_as_it_stands_and_compiles_from_there(self) -> None:
        for name, size in [("scale_early", SCALE), ("direct", ("--size", "m=32,n=32,k=256"))]:
            self.right_run(f"{name}.graph", *size, *AS_IT_STANDS)
            self.assertEqual(self.right_run(f"{name}.graph", *size)["runner"], "emulator")

    def test_graph_text_with_the_old_relu_runs_and_is_right_after_the_upgrade_step(self) -> None:
        for name in ("gemm_early.graph", "gemm_middle.graph", "gemm_late.graph", "split.graph"):
            self.drops_nan(name, *GEMM, *AS_IT_STANDS)
            self.assertEqual(self.drops_nan(name, *GEMM)["runner"], "emulator")
            self.edit(name, *RELU_UPGRADE)
            self.right_run(name, *GEMM, *AS_IT_STANDS)
            self.right_run(name, *GEMM)

    def test_graph_text_that_no_shipped_pass_writes(self) -> None:
        self.right_run("rare.graph", "--size", "i=300", *AS_IT_STANDS)

    @needs_package
    def test_a_compiled_kernel_with_two_launches(self) -> None:
        report = self.drops_nan("split.toml", *GEMM)
        self.assertEqual(len(report["launches"]), 2)
        kernel = wavesmith.Kernel(self.folder / "split.toml", Recorder())
        inputs = {"A": dense(1, 32, 80), "B": dense(2, 16, 80), "C": dense(3, 16)}
        needed = kernel.workspace_bytes(**inputs, D=dense(4, 32, 16), alpha=1, beta=1)
        self.assertEqual((needed, report["workspace_bytes"]), (4096, 4096))

    def test_either_upgrade_step_makes_a_compiled_kernel_right(self) -> None:
        self.output("compile", "split.toml", "-o", "again")
        self.right_run("again/split.toml", *GEMM)
        self.edit("split.toml", *RELU_UPGRADE)
        self.right_run("split.toml", *GEMM)

    def test_a_compiled_kernel_is_replaced_only_by_force(self) -> None:
        words = ("compile", "gemm.toml", "--name", "split", "-o", ".")
        self.assertIn("--force", self.refusal(*words))
        self.output(*words, "--force")
        self.output(*words, "--target", "gfx950")

    @needs_package
    def test_a_compiled_kernel_in_ptx(self) -> None:
        idle = ("--runner", "RowRunner", "--set", "RowRunner.idle=true", *PLUGINS)
        (launch,) = self.report("run", "ptx.toml", *SCALE, *idle, status=1)["launches"]
        self.assertEqual((launch["grid"], launch["workgroup"]), ([15, 1, 1], [128, 1, 1]))
        driver = Recorder()
        kernel = wavesmith.Kernel(self.folder / "ptx.toml", driver)
        kernel(X=dense(1, 9, 300), Y=dense(2, 9, 300), a=1.5)
        tensors = struct.pack("<4q", 1 << 20, 300, 2 << 20, 300)
        rest = struct.pack("<I7if", (3 << 32) // 5 + 1, 3, 1, 1, 0, 1, 9, 300, 1.5)
        self.assertEqual(driver.dispatches, [((15, 1, 1), (128, 1, 1), 0, tensors + rest, ())])


class Versions(Suite):
    def check(self, name: str, old: str, new: str, what: str, *words: str) -> None:
        """`new` has a {} for the version."""
        self.edit(name, old, new.format("2\nnovel = 1"))
        message = self.refusal(*words)
        self.assertRegex(message, rf"{name}:\d+")
        self.assertIn(f"this is {what} of version 2, and this wavesmith reads version 1", message)
        for version in MALFORMED:
            self.edit(name, old, new.format(version))
            self.assertIn("a whole number", self.refusal(*words), version)
        self.edit(name, old, new.format(1))
        self.output(*words)

    def test_toml_files(self) -> None:
        opt = ("opt", "gemm.toml", "--no-passes")
        for name, what, words in [
            ("gemm.toml", "a kernel file", opt),
            ("pipeline.toml", "a pipeline file", (*opt, "--pipeline", "pipeline.toml")),
            ("target.toml", "a target file", (*opt, "--target", "target.toml")),
            (
                "experiment.toml",
                "an experiment file",
                ("sweep", "experiment.toml", "-o", "sweep", "--merge"),
            ),
        ]:
            self.check(name, "", "format = {}\n", what, *words)

    def test_graph_text(self) -> None:
        words = ("opt", "scale_early.graph", "--no-passes")
        text = self.output(*words)
        self.check("scale_early.graph", "graph 1", "graph {}", "graph text", *words)
        self.edit("scale_early.graph", "graph 1", "graph")
        self.assertEqual(self.output(*words), text)

    def test_launch_tables(self) -> None:
        words = ("run", "split.toml", *GEMM, "--model")
        self.check("split.toml", "format = 1", "format = {}", "a [launch] table", *words)
        self.edit("split.toml", "[launch]\nformat = 1", "[novel]\n[launch]\nformat = 2")
        self.assertIn("of version 2", self.refusal(*words))
        self.edit("split.toml", "format = 1\n", "")
        self.output(*words)

    @needs_package
    def test_the_python_module(self) -> None:
        file = self.folder / "split.toml"
        for old, new in [("format = 1", "format = {}"), ("", "format = {}\n")]:
            for version in ("2\nnovel = 1", *MALFORMED):
                self.edit(file.name, old, new.format(version))
                reason = "a whole number" if version in MALFORMED else "of version 2,"
                with self.assertRaisesRegex(wavesmith.FileError, rf"split.toml:\d+: .*{reason}"):
                    wavesmith.Kernel(file, Recorder())
        self.edit(file.name, "format = 1\n", "")
        wavesmith.Kernel(file, Recorder())
