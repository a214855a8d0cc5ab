"""What a pass from outside can ask and add, and what it is told of its mistakes."""

import csv
import json
import shutil

from outsider import LARGE, PLUGINS, WithOutsider

LATE = 'after = "ScheduleMultiplyAndLDS"'
SMALL = ("--set", "ChooseTiling.tile=[32,32,32]", "--size", "m=70,n=40,k=448")


class Mistakes(WithOutsider):
    def message(self, act: str, *more: str) -> str:
        own = self.placed("Outsider", LATE, act)
        return self.failure(3, "compile", "product.toml", *own, "-o", "out", *more)

    def test_a_missing_attribute_names_the_operation_the_key_and_the_line(self) -> None:
        message = self.message("missing")
        self.assertRegex(message, r"`depth` of Kernel\(.*which has none")
        self.assertRegex(message, r"\n  in .*apply.* at .*Outsider.cpp:\d+")

    def test_a_crash_has_its_line_and_loses_no_remark(self) -> None:
        message = self.message("crash", "--remarks")
        self.assertRegex(message, r"(?s)Outsider: about to crash.*crashed.*Outsider.cpp:\d+")

    def test_misspellings_are_errors(self) -> None:
        self.assertIn("`tial` is not an attribute of ForLoop", self.message("misread"))
        self.assertIn("did you mean 'tiled'", self.message("misask"))
        own = self.placed("Misspelt", LATE)
        self.refused("'adressed', .* did you mean 'addressed'", "opt", "k.toml", *own)

    def test_a_broken_contract_names_the_pass(self) -> None:
        self.assertIn("Outsider broke the property 'arguments_lowered'", self.message("parameter"))

    def test_a_lent_list_outlasts_the_next_call(self) -> None:
        own = self.placed("Probe", LATE, "hold")
        self.assertTrue(self.report("compile", "product.toml", *own, "-o", "out")["ok"])

    def test_a_retry_does_not_swallow_a_refusal(self) -> None:
        own = self.placed("Outsider", LATE, "fussy")
        (warning,) = self.report("compile", "product.toml", *own, "-o", "out")["warnings"]
        self.assertIn("Outsider: it takes at most 4 waves", warning)


class ShippedPasses(WithOutsider):
    def modelled(self, *words: str) -> tuple[float, list[str]]:
        report = self.report("run", "product.toml", "--model", *LARGE, *words)
        return report["model"]["seconds"], report["warnings"]

    def test_they_keep_their_gains(self) -> None:
        usual, _ = self.modelled()
        for act, place in (("stagger", "AddLDS"), ("wrap", "AddPrefetch"), ("wrap", "HoistLoads")):
            own = self.placed("Outsider", f'before = "{place}"', act)
            seconds, warnings = self.modelled(*own)
            self.assertLess(seconds, 1.1 * usual, act)
            self.assertEqual(warnings, [])
            self.assertTrue(self.report("run", "product.toml", *own, *SMALL)["ok"])

    def test_each_copy_of_a_wrapped_load_has_its_wrapper(self) -> None:
        own = self.placed("Outsider", 'before = "AddLDS"', "wrap")
        text = self.output("opt", "product.toml", *own)
        self.assertEqual(text.count("hint: 7"), text.count("LoadTiled("))
        self.assertNotIn("wrapped_in", text)

    def test_they_warn_where_they_cannot(self) -> None:
        for act, place in (("hide", "AddLDS"), ("wrap_more", "AddPrefetch")):
            own = self.placed("Outsider", f'before = "{place}"', act)
            warnings = self.report("opt", "product.toml", *own)["warnings"]
            self.assertTrue(any(one.startswith(f"{place} cannot") for one in warnings), warnings)


class Asking(WithOutsider):
    def test_an_estimate_is_what_the_run_then_gives(self) -> None:
        for name, place in (("Outsider", "AddLDS"), ("Peephole", "SelectInstructions")):
            own = self.placed(name, f'after = "{place}"', "estimate")
            tuned = ("--for-size", LARGE[1])
            report = self.report("run", "product.toml", *own, "--model", *LARGE, *tuned)
            self.assertEqual(report["estimate"]["resources"], report["resources"])
            self.assertEqual(report["estimate"]["seconds"], report["model"]["seconds"])

    def test_without_sizes_it_has_no_time_and_it_passes_a_refusal_on(self) -> None:
        own = self.placed("Outsider", 'after = "AddLDS"', "estimate")
        self.assertEqual(list(self.report("opt", "product.toml", *own)["estimate"]), ["resources"])
        huge = ("--set", "ChooseTiling.tile=[256,224,64]", "--set", "ChooseTiling.waves=[1,2]")
        estimate = self.report("opt", "product.toml", *own, *huge)["estimate"]
        self.assertIn("out of", estimate["refused"])


class Functions(WithOutsider):
    def calling(self, call: str) -> str:
        types = 'types = { A = "f16", B = "f16", C = "f32", D = "f32", s = "f32" }'
        compute = f'compute = "D[m,n] = {call}(sum(A[m,k] * B[n,k]), C[m,n]) + {call}(s, 2)"'
        return self.write("f.toml", f'name = "f"\n{compute}\n{types}\n')

    def test_a_formula_calls_one_and_is_held_to_its_reference(self) -> None:
        own = (*self.placed("Outsider", LATE), *SMALL)
        self.assertTrue(
            self.report("run", self.calling("times_plus_one"), *own, "--check-each")["ok"]
        )
        self.failure(1, "run", self.calling("mistaken"), *own)
        self.refused("unknown function 'mistaken'", "run", "f.toml")

    def test_a_compiled_kernel_needs_the_plugin_only_to_be_checked(self) -> None:
        self.output(
            "compile", self.calling("times_plus_one"), *self.placed("Outsider", LATE), "-o", "o"
        )
        size = ("--size", "m=8,n=8,k=8")
        self.assertIn("model", self.report("run", "o/f.toml", *size, "--model"))
        self.refused("in the plugin Outsider", "run", "o/f.toml", *size)
        self.assertTrue(self.report("run", "o/f.toml", *size, "--plugin-path", PLUGINS)["ok"])


class Sweeps(WithOutsider):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "own").mkdir()
        shutil.copy(f"{PLUGINS}/Peephole.so", self.folder / "own")
        pipeline = 'pass = [{ name = "Peephole", after = "SelectInstructions" }]'
        self.write("p.toml", f'extends = "default"\nplugin_path = ["own"]\n{pipeline}\n')
        start = 'kernel = "k.toml"\npipeline = "p.toml"\nsizes = [{ i = 64, j = 256 }]\n'
        self.write("e.toml", start + '[vary]\n"Peephole.act" = ["rest", "sleep"]\n')

    def rows(self, folder: str) -> list[dict]:
        lines = (self.folder / folder / "results.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def test_figures_and_remarks_reach_the_rows_and_the_page(self) -> None:
        self.output("sweep", "e.toml", "-o", "out")
        plain, sleepy = (row["figures"]["Peephole"]["instructions"] for row in self.rows("out"))
        self.assertEqual(sleepy, plain + 1)
        self.assertEqual(self.rows("out")[1]["remarks"], {"Peephole": ["about to sleep"]})
        with open(self.folder / "out/results.csv", encoding="utf-8") as table:
            first = next(csv.DictReader(table))
        self.assertEqual(first["figures.Peephole.instructions"], str(plain))
        self.assertIn("about to sleep", (self.folder / "out/report.html").read_text())

    def test_the_folder_can_be_moved_and_merged_without_the_plugins(self) -> None:
        for shard in ("1/2", "2/2"):
            self.output("sweep", "e.toml", "-o", "out", "--shard", shard)
        shutil.rmtree(self.folder / "own")
        (self.folder / "out").rename(self.folder / "moved")
        self.output("sweep", "e.toml", "-o", "merged", "--merge", "moved")
        shutil.rmtree(self.folder / "moved/plugins")
        self.output("sweep", "e.toml", "-o", "moved", "--merge")
        self.assertEqual(self.rows("moved"), self.rows("merged"))

        (self.folder / "p.toml").unlink()
        (winner,) = (self.folder / "merged/winners").iterdir()
        report = self.report("compile", "k.toml", "--pipeline", str(winner), "-o", "code")
        self.assertIn(
            report["code_sha256"], [r["code_sha256"] for r in self.rows("merged") if r["winner"]]
        )
