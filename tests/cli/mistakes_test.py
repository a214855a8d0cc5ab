"""What people try on their first day either works, or is told what to write."""

import json
import struct
import tomllib

from workplace import CONFIGS, GEMM, SCALE, Workplace

TARGET = (CONFIGS / "targets/gfx942.toml").read_text()
SIZE = ("--size", "i=2,j=3")


class CommandLines(Workplace):
    def test_a_stray_word_is_named_with_what_was_meant(self) -> None:
        for cause, *words in [
            ("'compil' is not a command.*did you mean 'compile'", "compil", "k.toml"),
            ("'k.toml' is not a command.*the choices are compile, run", "k.toml"),
            ("'--json' is not a command, and one must come first", "--json", "plugins"),
            ("run has no flag '--sizes'; did you mean '--size'", "run", "k.toml", "--sizes=i=1"),
            ("opt has no flag '--runner'", "opt", "k.toml", "--runner", "hip"),
            ("no flag '--outptu'; did you mean '--output'", "sweep", "e.toml", "--outptu", "out"),
            ("'j=3' is one word too many.*commas", "run", "k.toml", "--size", "i=2", "j=3"),
            ("'more' is one word too many", "run", "--", "k.toml", "more"),
            ("NAME=VALUE; the choices are i, j", "run", "k.toml", "--size", "2x3"),
            ("use --for-size", "compile", "k.toml", "-o", "out", *SIZE),
        ]:
            with self.subTest(words):
                self.refused(cause, *words)
        failure = json.loads(self.call("run", "k.toml", "--sizes", "i=1", "--json").stdout)
        self.assertIn("did you mean '--size'", failure["error"]["message"])

    def test_values_that_would_pass_for_the_default(self) -> None:
        for flag in ["--target", "--pipeline", "--until", "--runner"]:
            self.refused(f"{flag}: its .* is empty", "run", "k.toml", *SIZE, flag, "")
        for flag, value in [("--time-limit", "nan"), ("--time-limit", "-1"), ("--seed", "-1")]:
            self.refused(f"'{value}' is not a .*number from 0", "run", "k.toml", *SIZE, flag, value)

    def test_commas_join_passes(self) -> None:
        for flag, first, second in [
            ("--skip", "Simplify", "FastDivision"),
            ("--pass", "ChooseTiling", "LowerTile"),
            ("--dump-after", "ChooseTiling", "LowerTile"),
        ]:
            joined = self.call("opt", "k.toml", flag, f"{first},{second}")
            apart = self.call("opt", "k.toml", flag, first, flag, second)
            self.assertEqual(joined.returncode, 0, joined.stderr)
            self.assertEqual((joined.stdout, joined.stderr), (apart.stdout, apart.stderr))

    def test_the_flag_that_stops_short_of_code_is_named(self) -> None:
        for words in [("--until", "LowerTile"), ("--no-passes",), ("--pass", "ChooseTiling")]:
            cause = " ".join(words) + ": EmitAMDGPU needs .*--runner interpreter"
            self.refused(cause, "run", "k.toml", *SIZE, *words)
            self.output("run", "k.toml", *SIZE, *words, "--runner", "interpreter")

    def test_code_is_run_through_its_kernel_file(self) -> None:
        self.output("compile", "k.toml", "-o", "out")
        for file in ["out/scale.hsaco", "out/scale.s"]:
            self.refused(rf"{file} is code.*\[launch\]", "run", file, *SIZE)


class Outputs(Workplace):
    def test_a_copy_is_not_compiled_over_its_original(self) -> None:
        self.write("scale.toml", SCALE)
        self.refused("will not overwrite ./scale.toml", "compile", "k.toml", "-o", ".")
        self.output("compile", "k.toml", "-o", "out")
        self.output("compile", "k.toml", "-o", "out")

    def test_nor_is_the_code_that_the_input_names(self) -> None:
        self.output("compile", "k.toml", "-o", "out")
        text = (self.folder / "out/scale.toml").read_text().replace("scale.hsaco", "scale.s")
        edited = self.write("out/edited.toml", text)
        self.refused("would overwrite the input out/scale.s", "compile", edited, "-o", "out")

    def test_a_compiled_kernel_compiles_again_for_its_own_target(self) -> None:
        self.output("compile", "k.toml", "--target", "gfx950", "-o", "out")
        self.assertEqual(self.compiled("out/scale.toml"), self.files("out"))
        other = ("--target", "gfx90a")
        self.assertEqual(self.compiled("out/scale.toml", *other), self.compiled("k.toml", *other))

    def test_standard_output_and_devices(self) -> None:
        before = self.files()
        graph = self.output("opt", "k.toml")
        for place, printed in [("-", graph), ("/dev/stdout", graph), ("/dev/null", "")]:
            self.assertEqual(self.output("opt", "k.toml", "-o", place), printed)
        self.assertEqual(self.files(), before)
        self.refused("cannot write /dev/full: No space", "opt", "k.toml", "-o", "/dev/full")


class Arrays(Workplace):
    def save(self, name: str, *values: float) -> None:
        header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({len(values)},)}}\n".encode()
        data = struct.pack(f"<H{len(header)}s{len(values)}d", len(header), header, *values)
        (self.folder / name).write_bytes(b"\x93NUMPY\1\0" + data)

    def kernel(self, formula: str, **types: str) -> str:
        lines = "".join(f'{name} = "{kind}"\n' for name, kind in types.items())
        return self.write("k.toml", f'name = "k"\ncompute = """{formula}"""\n[types]\n{lines}')

    def test_one_flag_takes_several_files(self) -> None:
        self.kernel("S[i] = X[i] + Y[i]\nP[i] = X[i] * Y[i]", X="f64", Y="f64", S="f64", P="f64")
        self.save("x,n=2.npy", 2, 3)
        self.save("y.npy,old", 5, 7)
        self.output(
            "run", "k.toml", "--input", "X=x,n=2.npy,Y=y.npy,old", "--output", "S=s.npy,P=p.npy"
        )
        for name, values in [("s.npy", (7, 10)), ("p.npy", (10, 21))]:
            self.assertEqual(struct.unpack("<2d", (self.folder / name).read_bytes()[-16:]), values)

    def test_values_that_the_type_cannot_hold_get_a_warning(self) -> None:
        for kind, held, lost in [
            ("i8", (-128, 127), (-129, 200)),
            ("f16", (-65504, float("inf"), float("nan")), (-1e5, 1e5)),
            ("e4m3fnuz", (240, -240), (448, -448)),
        ]:
            run = ("run", self.kernel("Z[i] = X[i]", X=kind, Z="f32"), "--input", "X=x.npy")
            self.save("x.npy", *held)
            self.assertEqual(self.call(*run).stderr, "")
            self.save("x.npy", *held, *lost)
            done = self.call(*run)
            self.assertEqual(done.returncode, 0)
            self.assertRegex(done.stderr, rf"warning: 2 of the \d values in x.npy .* is {kind}\n")


class Keys(Workplace):
    def test_kernel_files(self) -> None:
        start, types = SCALE.split("[types]")
        for cause, text in [
            ("k.toml:8:.* text needs straight quotes", SCALE.replace('Z = "f32"', "Z = f32")),
            ("k.toml:8:.* text needs straight quotes", SCALE.replace('Z = "f32"', "Z = i8")),
            ("k.toml:8:.* text needs straight quotes", SCALE.replace('Z = "f32"', "Z = “f32”")),
            (r"k.toml:5: here 'name' is part of \[types\]", f"[types]{types}{start}"),
        ]:
            self.refused(cause, "opt", self.write("k.toml", text))

    def test_targets(self) -> None:
        for key, typo in [("dies", "die"), ("[model]", "[modle]"), ("clock_mhz", "clock_hz")]:
            self.write("t.toml", TARGET.replace("\n" + key, "\n" + typo))
            cause = rf"t.toml:\d+: .*'{typo.strip('[]')}'; did you mean '{key.strip('[]')}'"
            self.refused(cause, "opt", "k.toml", "--target", "t.toml")
        self.write("t.toml", TARGET + "[options.ChoseTiling]\nlarge = false\n")
        self.refused("did you mean 'ChooseTiling'", "opt", "k.toml", "--target", "t.toml")
        self.write("t.toml", TARGET + "[options.AnotherPipelinesPass]\nlarge = false\n")
        self.output("opt", "k.toml", "--target", "t.toml")

    def test_graph_headers(self) -> None:
        graph = self.output("opt", "k.toml", "--no-passes", "--target", "gfx950")
        self.write("g.graph", graph.replace("target:", "taget:"))
        self.refused("g.graph: unknown key 'taget'; did you mean 'target'", "opt", "g.graph")
        self.write("g.graph", graph.replace("target:", "of_a_plugin: 1\ntarget:"))
        self.assertIn("of_a_plugin: 1", self.output("opt", "g.graph"))

    def test_pipelines(self) -> None:
        for cause, text in [
            ("p.toml:1: .*'AddLDS'.*'extends'", 'skip = ["AddLDS"]'),
            (r"p.toml:2: .*\[\[pass\]\]", 'extends = "default"\n[pass]\nname = "Simplify"'),
        ]:
            self.refused(cause, "opt", "k.toml", "--pipeline", self.write("p.toml", text))

    def test_an_option_that_was_given_holds_on_the_second_try(self) -> None:
        self.write("k.toml", GEMM)
        self.write("p.toml", 'extends = "default"\noptions.AddPrefetch.depth = 3\n')
        for words in [("--pipeline", "p.toml"), ("--set", "AddPrefetch.depth = 3")]:
            report = json.loads(self.output("compile", "k.toml", "-o", "out", "--json", *words))
            options = {step["name"]: step["options"] for step in report["passes"]}
            self.assertFalse(options["ChooseTiling"]["large"], "there was no second try")
            self.assertEqual(options["AddPrefetch"]["depth"], 3)
            printed = tomllib.loads(self.output("opt", "k.toml", "--print-pipeline", *words))
            self.assertEqual(sorted(printed["retry"]), ["ChooseTiling", "DeferMultiplies"])
