"""Axes, checks, ratios, winners and the search."""

import itertools
import re

from support import (
    CORNER,
    ON_GEMM,
    ON_SCALE,
    PROBED,
    PROBES,
    ROOT,
    Row,
    Suite,
    column,
    pipeline_with,
)


class Axes(Suite):
    def test_each_kind_of_axis_reaches_the_variant_and_its_command(self) -> None:
        rows = self.rows_of(
            ON_SCALE
            + """[vary]
            target = ["gfx942", "gfx950"]
            a = [0, 1.5]
            ChooseTiling.tile = [[4, 256], [8, 256]]
            skip = [[], ["VectorizeAccesses"]]"""
        )
        grid = itertools.product(
            ["gfx942", "gfx950"], [0, 1.5], [[4, 256], [8, 256]], [[], ["VectorizeAccesses"]]
        )
        self.assertEqual([tuple(row["settings"].values()) for row in rows], list(grid))
        self.assertEqual(len(set(column(rows, "case"))), 4)
        self.assertEqual(column(rows, "winner").count(True), 4)
        self.assertEqual(len(set(column(rows, "code_sha256"))), 8)  # scalars are arguments
        self.assertLess(rows[0]["seconds"], rows[4]["seconds"])  # with a = 0, X is not read
        for row in rows[::3]:
            again = self.repeat(row)
            self.assertEqual(
                (again["target"], again["code_sha256"], again["model"]["seconds"]),
                (row["target"], row["code_sha256"], row["seconds"]),
            )

    def test_pipelines_bring_their_own_passes_and_orders(self) -> None:
        def ordered(*names: str) -> str:
            text = (ROOT / "configs/pipelines/default.toml").read_text()
            rest = iter(names)
            return re.sub("|".join(names), lambda _: next(rest), text)

        self.write("swapped.toml", ordered("ScheduleMultiplyAndLDS", "RemoveImplicitScheduling"))
        self.write("wrong.toml", pipeline_with("WrongSign", "ConstantPropagation", PROBES))
        rows = self.rows_of(
            ON_GEMM
            + """[vary]
            pipeline = ["default", "swapped.toml", "probe.toml", "wrong.toml"]
            "Probe.act" = ["idle", "refuse"]""",
            status=1,
        )
        self.assertEqual(column(rows, "status"), ["right"] * 5 + ["refused", "wrong", "wrong"])
        self.assertNotEqual(rows[2]["code_sha256"], rows[0]["code_sha256"])
        self.assertEqual(column(rows[:5], "same_code_as"), [None, 1, None, 3, 1])
        # Where Probe does not run, its option makes no new work.
        self.assertEqual(len(list((self.folder / "out/cache").iterdir())), 5)

    def test_flags_replace_axes(self) -> None:
        rows = self.rows_of(
            PROBED + '[vary]\ntarget = ["gfx942", "gfx950"]\nProbe.act = ["fail", "crash"]',
            *["--target", "gfx90a", "--set", "Probe.act=idle"],
        )
        self.assertEqual([(row["target"], row["status"]) for row in rows], [("gfx90a", "right")])

    def test_ratios_are_to_a_baseline_that_need_not_be_on_the_grid(self) -> None:
        rows = self.rows_of(
            ON_GEMM
            + """baseline = { "AddPrefetch.depth" = 1 }
            vary = { skip = [["AddPrefetch"], ["SplitK"], ["SwizzleLDS"]] }"""
        )
        baseline, *others = rows
        self.assertEqual(column(rows, "baseline"), [True, False, False, False])
        for row in rows:
            self.assertAlmostEqual(row["speedup"], baseline["seconds"] / row["seconds"])
        self.assertEqual(column(others, "same_code_as"), [None, baseline["id"], None])
        self.assertLess(others[0]["speedup"], 1)
        by_rank = sorted(rows, key=lambda row: row["rank"])
        self.assertEqual(column(by_rank, "seconds"), sorted(column(rows, "seconds")))
        self.assertLess(baseline["rank"], others[1]["rank"])  # it wins a tie
        self.assertIn("same code as 1", self.sweep().out)


class Faults(Suite):
    def test_the_fastest_never_wins_if_it_is_wrong_anywhere(self) -> None:
        self.write("corner.toml", pipeline_with("Corner", "AddPrefetch", CORNER.parent))
        honest, *cheats = self.rows_of(
            """kernel = "gemm.toml"
            sizes = [{ m = 32, n = 9760, k = 1024 }]
            pipeline = "corner.toml"
            [set]
            ChooseTiling = { tile = [32, 32, 32], waves = [1, 1] }
            AddPrefetch.depth = 3
            [vary]
            Corner.cut = ["nothing", "last_tile", "later_tiles", "later_steps"]""",
            status=1,
        )
        self.assertTrue(honest["winner"])
        self.assertIn('cut = "nothing"', self.read("out/winners/m32-n9760-k1024-gfx942.toml"))
        for row in cheats:
            with self.subTest(row["settings"]):
                self.assertEqual((row["status"], row.get("rank")), ("wrong", None))
                self.assertIn("elements are wrong", row["reason"])
                self.assertFalse(self.repeat(row, status=1)["ok"])
                # One tile and a few steps do not show it.
                small = row["command"].replace(row["checked_size"], "m=32,n=32,k=160")
                self.assertTrue(self.repeat({"command": small})["ok"])
        for row in cheats[1:]:  # these would have won
            timed = row["command"].replace(row["checked_size"], "m=32,n=9760,k=1024 --model")
            self.assertLess(self.repeat({"command": timed})["model"]["seconds"], honest["seconds"])

    def test_a_winner_is_checked_on_the_grid_and_the_depth_of_its_case(self) -> None:
        self.write("corner.toml", pipeline_with("Corner", "AddPrefetch", CORNER.parent))
        honest, *cheats = self.rows_of(
            """kernel = "gemm.toml"
            sizes = [{ m = 1024, n = 1024, k = 4096 }]
            pipeline = "corner.toml"
            set = { ChooseTiling = { tile = [32, 32, 32], waves = [1, 1] }, SplitK.splits = 1 }
            vary = { Corner.cut = ["nothing", "beyond_nine_tiles", "beyond_many_steps"] }""",
            status=1,
        )
        self.assertTrue(honest["winner"])
        for row in cheats:
            self.assertEqual((row["status"], row.get("seconds")), ("wrong", None))
            self.assertFalse(self.repeat(row, status=1)["ok"])
        self.assertEqual(self.examined(status=1), 0)

    def test_the_check_spans_tiles_and_outlasts_the_prefetch(self) -> None:
        for row in self.rows_of(ON_GEMM + "vary = { AddPrefetch.depth = [1, 4] }"):
            m, n, k = map(int, re.findall(r"\d+", row["checked_size"]))
            self.assertEqual((m, n, k % 32), (80, 80, 0))
            self.assertGreaterEqual(k // 32, row["settings"]["AddPrefetch.depth"] + 3)

    def test_a_plugin_costs_one_variant_whatever_it_does(self) -> None:
        reasons = {
            "refuse": "not to its taste",
            "fail": "lost its way",
            "break": "broken graph",
            "crash": "Probe crashed",
            "exit": "ended the process",
            "hang": "time limit of 1 s",
        }
        acts = [*reasons, "idle"]
        *failed, last = self.rows_of(
            PROBED + f"time_limit = 1\nvary = {{ Probe.act = {acts} }}", status=3
        )
        self.assertEqual(column(failed, "status"), ["refused"] + ["crashed"] * 5)
        for row, reason in zip(failed, reasons.values(), strict=True):
            self.assertIn(reason, row["reason"])
        self.assertTrue(last["winner"])
        self.assertIn(reasons["refuse"], self.repeat(failed[0], status=2)["error"]["message"])
        self.assertIn(reasons["crash"], self.repeat(failed[3], status=3)["error"]["message"])
        self.assertEqual(self.examined(status=3), 0)
        table = self.sweep(status=3).out  # has room for four, and faults come first
        self.assertEqual((table.count("crashed: Probe"), table.count("refused: ")), (4, 0))
        self.assertEqual(self.examined("--time-limit", "1.1", status=3), 1)

    def test_what_c_cannot_do_costs_one_variant_too(self) -> None:
        self.write("probe.toml", pipeline_with("UnrulyPass", "ChooseTiling", PROBES))
        acts = ["throw", "overflow", "abort_on_thread", "idle"]
        rows = self.rows_of(PROBED + f"vary = {{ UnrulyPass.act = {acts} }}", status=3)
        self.assertEqual(column(rows, "status"), ["crashed"] * 3 + ["right"])

    def test_a_winner_that_is_refused_by_now_loses_its_file(self) -> None:
        self.rows_of(PROBED)
        (winner,) = self.folder.glob("out/winners/*")
        self.write("out/winners/mine.toml", winner.read_text())  # a user's copy stays
        outcome = self.sweep("--set", "Probe.act=refuse", status=2)
        self.assertIn("every variant was refused", outcome.err)
        self.assertEqual([file.name for file in self.folder.glob("out/winners/*")], ["mine.toml"])


class Winners(Suite):
    def check_winner(self, kernel: str, experiment: str) -> Row:
        (winner,) = (row for row in self.rows_of(experiment) if row["winner"])
        (file,) = self.folder.glob("out/winners/*")
        words = ["compile", f"../{kernel}", "--pipeline", str(file), "-o", ".", "--json"]
        report = self.wavesmith(*words, "--target", winner["target"], inside="out").json
        self.assertEqual(report["code_sha256"], winner["code_sha256"])
        return winner

    def test_winners_of_several_sizes_are_joined_into_one_kernel(self) -> None:
        rows = self.rows_of(
            """kernel = "gemm.toml"
            sizes = [{ m = 4096, n = 1024, k = 256 }, { m = 32, n = 1024, k = 256 }]
            vary = { "ChooseTiling.tile" = [[32, 32, 64], [128, 128, 64]] }"""
        )
        winners = [row for row in rows if row["winner"]]
        self.assertNotEqual(*column(winners, "code_sha256"))
        joined = ("gemm.toml", "--pipeline", "out/winners/all-sizes-gfx942.toml")
        self.wavesmith("run", *joined)
        for winner in winners:
            timed = self.wavesmith("run", *joined, "--model", "--json", "--size",
                                   winner["case"].split()[0])
            self.assertAlmostEqual(timed.json["model"]["seconds"] / winner["seconds"], 1, places=2)

    def test_options_skips_and_plugins(self) -> None:
        self.write("probe.toml", 'extends = "default"\npass = [{name="Probe", after="Simplify"}]')
        self.check_winner(
            "gemm.toml",
            ON_GEMM
            + f"""pipeline = "probe.toml"
            plugin_path = ["{PROBES}"]
            target = "gfx950"
            skip = ["SwizzleLDS"]
            vary = {{ AddPrefetch.depth = [2, 3], skip = [["FoldGrid"]], Probe.act = ["mark"] }}""",
        )

    def test_for_size(self) -> None:
        experiment = 'kernel = "gemm.toml"\nsizes = [{ m = 16, n = 256, k = 4096 }]\n'
        tuned = self.check_winner("gemm.toml", experiment + "for_size = true")
        usual = self.wavesmith("compile", "gemm.toml", "-o", "usual", "--json").json
        self.assertNotEqual(tuned["code_sha256"], usual["code_sha256"])

    def test_a_second_try_keeps_the_variants_options(self) -> None:
        self.write(
            "probe.toml",
            self.read("probe.toml")
            + """options.Probe.act = "refuse"
            retry = { Probe.act = "idle", AddPrefetch.depth = 1 }""",
        )
        winner = self.check_winner(
            "gemm.toml", ON_GEMM + 'pipeline = "probe.toml"\nvary = { AddPrefetch.depth = [2] }'
        )
        self.assertTrue(winner["retried"])


class Search(Suite):
    def tried(self, search: str, *flags: str) -> list[Row]:
        # Most of the space lies along options that cost a compile, but change nothing.
        return column(
            self.rows_of(
                ON_SCALE
                + f"""pipeline = "probe.toml"
                search = {{ {search} }}
                [vary]
                ChooseTiling.tile = [[4, 64], [8, 64], [4, 128]]
                Probe.count = {list(range(1000))}
                Probe.ratio = {list(range(1000))}""",
                *flags,
            ),
            "settings",
        )

    def test_it_keeps_its_budget_and_follows_its_seed(self) -> None:
        for method in ("evolve", "random"):
            with self.subTest(method):
                search = f'budget = 6, method = "{method}", seed = '
                first = self.tried(search + "1", "-j1")
                self.assertEqual(len({str(settings) for settings in first}), 6)
                self.sweep("-j3", out=method)
                self.assertEqual(self.results(method), self.results("out"))
                self.assertNotEqual(self.tried(search + "2"), first)

    def test_evolve_stays_near_what_it_has_tried(self) -> None:
        def counts(method: str) -> int:
            tried = self.tried(f'budget = 12, method = "{method}"')
            return len(set(column(tried, "Probe.count")))

        self.assertLess(counts("evolve"), counts("random"))

    def test_a_budget_that_covers_the_grid_runs_it(self) -> None:
        rows = self.rows_of(PROBED + "search.budget = 50\nvary.Probe.count = [1, 2]")
        self.assertEqual(column(rows, "settings"), [{"Probe.count": 1}, {"Probe.count": 2}])
