"""Input as people write it gives the same bytes as clean input, and their text stays text."""

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path

from workplace import CONFIGS, EXPERIMENT, GEMM, PIPELINE, SCALE, Workplace


NPY = Path(__file__).parent / "npy"
SAVED_AS: dict[str, Callable[[str], str]] = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "a byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: re.sub(r"(?m)^( *\S+) = (?=[\"\[\dA-Z])(?!T\[)", r"\t\1\t=\t", text),
    "comments": lambda text: f"# größer, α·β, 行列\u00a0\u2028 🙂\n{text}# fin du fichier, déjà",
}
TYPES = {
    "f64": "F64 fp64 float64 double torch.float64",
    "f32": "FP32 float32 float single np.float32",
    "f16": "fp16 Float16 half __half torch.half",
    "bf16": "BF16 bfloat16 torch.bfloat16 tl.bfloat16",
    "i32": "int32 int int32_t",
    "i8": "INT8 int8_t torch.int8",
    "e4m3": "E4M3 e4m3fn fp8_e4m3 torch.float8_e4m3fn f8E4M3FN",
    "e5m2": "float8_e5m2 fp8e5m2",
    "e4m3fnuz": "torch.float8_e4m3fnuz fp8_e4m3_fnuz",
    "e5m2fnuz": "torch.float8_e5m2fnuz",
    "e2m1": "fp4 float4_e2m1fn",
    "e8m0": "torch.float8_e8m0fnu UE8M0",
}
TARGETS = {
    "gfx942": ["GFX942", "MI300X", "mi-300x", "gfx942:sramecc+:xnack-"],
    "MI300A": ["mi300a:XNACK+"],
    "gfx90a": ["MI250X", "gfx90A:xnack-"],
    "gfx950": ["MI355X", "AMD Instinct MI355X", "amdgcn-amd-amdhsa--gfx950:xnack-"],
    "MI350X": ["MI 350X"],
    "sm_90": ["H100", "sm90", "SM_90a"],
}


class Files(Workplace):
    def swept(self, file: str, out: str) -> list[object]:
        self.output("sweep", file, "-o", out)
        rows = (self.folder / out / "results.jsonl").read_text().splitlines()
        return [json.loads(row) for row in rows]

    def test_however_a_file_is_saved_it_compiles_to_the_same_bytes(self) -> None:
        graph = self.output("opt", "k.toml", "--until", "ChooseTiling")
        target = (CONFIGS / "targets/gfx942.toml").read_text()
        for name, text, words in [
            ("my kernels/a k.toml", SCALE, []),
            ("my graphs/a k.graph", graph, []),
            ("my pipelines/a p.toml", PIPELINE, ["k.toml", "--pipeline"]),
            ("my targets/a t.toml", target, ["k.toml", "--target"]),
        ]:
            clean = self.compiled(*words, self.write(name, text))
            for form, save in SAVED_AS.items():
                with self.subTest(file=name, form=form):
                    self.assertNotEqual(save(text), text)
                    self.assertEqual(self.compiled(*words, self.write(name, save(text))), clean)

    def test_experiments_and_compiled_kernels_too(self) -> None:
        def save(text: str) -> str:
            for form in ["tabs", "comments", "CRLF", "a byte-order mark"]:
                text = SAVED_AS[form](text)
            return text

        clean = self.swept(self.write("e.toml", EXPERIMENT), "clean")
        typed = save(EXPERIMENT.replace("gfx942", "MI300X"))
        self.assertEqual(self.swept(self.write("an e.toml", typed), "my results"), clean)

        self.output("compile", "k.toml", "-o", "my code")
        path = self.folder / "my code/scale.toml"

        def meaning() -> object:
            return self.output("run", str(path), "--size", "i=3,j=70", "--json")

        before = meaning()
        typed = path.read_text().replace('"f16"', '"half"').replace('"f32"', '"Float"')
        self.write(str(path), save(typed))
        self.assertEqual(meaning(), before)

    def test_the_surroundings_change_no_byte(self) -> None:
        self.write("k.toml", GEMM)
        clean = self.compiled("k.toml")
        self.write("100% elsewhere/other.toml", GEMM)
        there = str(self.folder / "100% elsewhere")
        settings = (f"TMPDIR={there}", "LC_ALL=tr_TR.UTF-8", "TZ=Asia/Tokyo")
        self.assertEqual(self.compiled("other.toml", under=("env", "-C", there, *settings)), clean)
        run = ("run", "k.toml", "--size", "m=300,n=300,k=70", "--json")
        one, many = (
            json.loads(self.output(*run, "--set", f"emulator.threads={count}")) for count in (1, 5)
        )
        self.assertEqual(one, many)

    def test_npy_files_as_numpy_writes_them(self) -> None:
        samples = sorted(NPY.glob("*.npy"))
        self.assertEqual(len(samples), 17)
        for sample in samples:
            with self.subTest(sample.name):
                files = ("--input", f"X={sample}", "--output", "Z=a z.npy")
                self.output("run", "k.toml", "--arg", "a=1", *files)
                self.assertEqual(
                    (self.folder / "a z.npy").read_bytes(),
                    (NPY / "v1_C_little_f4.npy").read_bytes(),
                )


class Spellings(Workplace):
    def test_types(self) -> None:
        plain = [(name, word) for name, words in TYPES.items() for word in words.split()]
        # The header alone is read, so the target need not have these types.
        entries = ", ".join(f'x{i}: "{word}"' for i, (_, word) in enumerate(plain))
        text = f"wavesmith graph 1\ntypes: {{{entries}}}\ncoordinates {{}}\ncontrol {{}}\n"
        printed = self.output("opt", self.write("g.graph", text), "--no-passes")
        self.assertEqual(re.findall(r'x\d+: "(\w+)"', printed), [name for name, _ in plain])

    def test_a_spelling_gives_the_same_bytes_in_every_kind_of_file(self) -> None:
        def respelled(text: str) -> str:
            return text.replace('"f16"', '"Half"').replace('"f32"', '"torch.float32"')

        graph = self.output("opt", self.write("k.toml", GEMM), "--no-passes")
        target = (CONFIGS / "targets/gfx942.toml").read_text()
        for name, text, words in [
            ("k.toml", GEMM, []),
            ("g.graph", graph, []),
            ("t.toml", target, ["k.toml", "--target"]),
        ]:
            clean = self.compiled(*words, self.write(name, text))
            self.assertEqual(self.compiled(*words, self.write(name, respelled(text))), clean)

    def test_an_ambiguous_type_is_refused_with_the_choices(self) -> None:
        self.write("k.toml", SCALE.replace("f16", "FP8"))
        self.refused("k.toml:7: .*ambiguous; write e4m3, e5m2, e4m3fnuz or", "opt", "k.toml")
        self.write("k.toml", SCALE.replace("f16", "Float17"))
        self.refused("k.toml:7: unknown type 'Float17'", "opt", "k.toml")

    def test_targets(self) -> None:
        for name, aliases in TARGETS.items():
            clean = self.compiled("k.toml", "--target", name)
            for alias in aliases:
                with self.subTest(alias):
                    self.assertEqual(self.compiled("k.toml", "--target", alias), clean)
        self.refused("unknown feature 'xnak-'", "opt", "k.toml", "--target", "gfx942:xnak-")
        self.refused("unknown target 'MI100'", "opt", "k.toml", "--target", "MI100")
        graph = self.output("opt", "k.toml", "--no-passes")
        self.write("g.graph", graph.replace("gfx942", "mi300x"))
        self.assertEqual(self.output("opt", "g.graph", "--no-passes"), graph)
        self.assertEqual(self.output("opt", "g.graph", "--no-passes", "--target", "MI325X"),
                         graph.replace("gfx942", "MI325X"))
        self.refused("was made for the target", "opt", "g.graph", "--target", "MI250")


class TextStaysText(Workplace):
    def test_a_comment_in_the_formula_reaches_only_the_kernel_file(self) -> None:
        comment = r'# */ \\ \r#error x ??/ @CODE@ \" \u2028 s_trap 2 \\'
        text = SCALE.replace("X[i,j]\n", f"X[i,j] {comment}\n")
        for target in ["gfx942", "sm_90"]:
            clean = self.compiled("k.toml", "--target", target)
            other = self.compiled(self.write("other.toml", text), "--target", target)
            del clean["scale.toml"]
            saved = tomllib.loads((other.pop("scale.toml") or b"").decode())
            self.assertEqual(saved["compute"], tomllib.loads(text)["compute"])
            self.assertEqual(other, clean)

    def test_names_that_would_be_code_are_refused(self) -> None:
        self.write("named.toml", SCALE.replace('"scale"', r'"k\ns_trap 2"'))
        self.refused("the name", "compile", "named.toml", "-o", "out")
        self.refused("C identifier", "compile", "k.toml", "--name", "k(){}", "-o", "out")
        graph = self.output("opt", "k.toml").replace('name: "scale"', 'name: "k;s_trap 2"')
        self.refused("C identifier", "compile", self.write("g.graph", graph), "-o", "out")
        self.write("k.toml", GEMM)
        target = (CONFIGS / "targets/gfx942.toml").read_text()
        for edited in [
            target.replace('name = "gfx942"', r'name = "gfx942; s_trap 2"'),
            re.sub(r'(name = "v_mfma\w+)', r"\1; s_trap 2", target),
        ]:
            self.write("t.toml", edited)
            self.refused("s_trap", "compile", "k.toml", "--target", "t.toml", "-o", "out")

    def test_a_coordinate_s_name_is_quoted_in_the_assembly(self) -> None:
        graph = self.output("opt", "k.toml")
        name = re.findall(r"(%\S+) = Argument", graph)[0]
        odd = re.sub(re.escape(name) + r"(?![\w.])", "%a\u2028.end_amdgpu_metadata", graph)
        assembly = self.compiled(self.write("g.graph", odd), "--no-passes")["scale.s"] or b""
        self.assertIn(rb'.name: !str "a\xe2\x80\xa8.end_amdgpu_metadata"', assembly)
