"""What 0.2 stored and built, where that goes beyond 0.1."""

import json
import shlex
import struct

from files_test import AS_IT_STANDS, Recorder, dense, needs_package, wavesmith
from header_facts import facts_of
from support import HERE, PLUGINS, RELEASE, Suite

SCALE = ("--size", "i=600")
GEMM = ("--size", "m=32,n=48,k=128")


class Release(Suite):
    release = HERE / "release-0.2"

    def test_commands(self) -> None:
        for line in (self.release / "commands.txt").read_text().splitlines():
            if words := shlex.split(line, comments=True):
                self.output(*words)

    def test_a_kernel_file_gives_the_values_that_it_gave(self) -> None:
        self.right_run("language.toml", "--size", "m=2", "--fill", "X=3,Row=1",
                       "--output", "Y=y.npy")
        first_row = struct.unpack("<8f", (self.folder / "y.npy").read_bytes()[-64:-32])
        self.assertEqual(first_row, (9, 9, 10, 10, 11, 11, 12, 12))

    def test_pipelines_and_a_target(self) -> None:
        for pipeline in ("variants.toml", "printed.toml", "sweep/winners/i4096-MI325X.toml"):
            self.right_run("scale.toml", *SCALE, "--pipeline", pipeline)
        for target in ("cdna.toml", "rdna.toml"):
            report = self.right_run("gemm.toml", *GEMM, "--target", target)
            self.assertGreater(report["model"]["cycles"], 0)

    def test_graph_text_runs_as_it_stands_and_compiles_from_there(self) -> None:
        for name, size in [("language", "m=5"), ("chain", "q=20,t=40,pages=3"),
                           ("groups", "m=32,n=48,k=128")]:
            self.right_run(f"{name}.graph", "--size", size, *AS_IT_STANDS)
            self.output("compile", f"{name}.graph", "-o", "out")

    def test_graph_text_with_machine_code(self) -> None:
        for name in ("selected.graph", "finished.graph"):
            self.assertEqual(self.right_run(name, *SCALE)["runner"], "emulator")

    def test_a_compiled_kernel_with_variants_runs_and_may_be_replaced(self) -> None:
        symbols = [self.right_run("compiled/scale.toml", "--size", size)["launches"][0]["symbol"]
                   for size in ("i=512", "i=516")]
        self.assertEqual(symbols, ["scale", "scale_2"])
        self.output("compile", "scale.toml", "-o", "compiled")

    @needs_package
    def test_a_compiled_kernel_with_tensor_maps(self) -> None:
        driver = Recorder()
        kernel = wavesmith.Kernel(self.folder / "compiled/gemm.toml", driver)
        kernel(A=dense(1, 256, 128), B=dense(2, 256, 128), Out=dense(3, 256, 256))
        self.assertGreaterEqual(len(driver.dispatches[0][-1]), 2)

    def test_a_merge_gives_every_stored_figure_again(self) -> None:
        self.report("sweep", "experiment.toml", "-o", "new", "--merge", "sweep")
        old, new = ((self.folder / name / "results.jsonl").read_text().splitlines()
                    for name in ("sweep", "new"))
        for before, after in zip(map(json.loads, old), map(json.loads, new), strict=True):
            del before["command"]  # It holds the kernel's path.
            self.assertLessEqual(before.items(), after.items())

    def test_no_product_gets_the_results_of_another(self) -> None:
        words = ("sweep", "experiment.toml", "-o", "sweep", "--target")
        self.assertIn("missing shard", self.refusal(*words, "MI300X", "--merge"))
        for product in ("MI300X", "MI308X"):
            self.assertNotIn("already known", self.output(*words, product))

    def test_the_plugins_use_all_that_the_table_gained(self) -> None:
        old, new = (facts_of(one / "include", ["plugin.h"]) for one in (RELEASE, self.release))
        sources = "".join(file.read_text() for file in self.release.glob("programs/*.c"))
        for key in new.keys() - old.keys():
            if key.startswith("ws_api."):
                self.assertIn(key.removeprefix("ws_api."), sources)

    def test_a_function_and_a_machine_pass_in_c(self) -> None:
        self.edit("gemm.toml", '"mk,nk->mn"', '"Out[m,n] = doubled(sum(A[m,k] * B[n,k]), 1)"')
        pipeline = ("--pipeline", str(self.release / "programs/pipeline.toml"))
        report = self.right_run("gemm.toml", *GEMM, *pipeline, *PLUGINS)
        self.assertGreater(report["estimate"]["resources"]["vgpr"], 0)
        self.assertGreater(report["fused"], 0)
