"""One kernel with several variants: ranges of sizes, [[variant]] tables, and --invariant."""

import json
import random
import re
import struct
import tomllib

from workplace import Workplace, npy

PRODUCT = """name = "f"
compute = "D[m,n] = sum(A[m,k] * B[n,k])"
types = { A = "f32", B = "f32", D = "f32" }
"""
ROW_SUMS = 'name = "f"\ncompute = "D[m] = sum(k: A[m,k])"\ntypes = { A = "f32", D = "f32" }\n'
RANGE = ("--for-size", "m=1..4096,n=256,k=2048")


def tiling(rows):
    return f'extends = "default"\noptions.ChooseTiling.tile = [{rows}, 64]\n'


class Variants(Workplace):
    def launches(self, kernel, *flags):
        self.output("compile", kernel, "-o", "out", "--name", "f", *flags)
        launch = tomllib.loads((self.folder / "out/f.toml").read_text())["launch"]
        return [launch, *launch.get("then", [])]

    def model(self, kernel, size, *flags):
        return json.loads(self.output("run", kernel, "--model", "--json", "--size", size, *flags))[
            "model"
        ]

    def workgroups(self, size):
        return [launch["workgroups"] for launch in self.model("out/f.toml", size)["launches"]]


class Ranges(Variants):
    def setUp(self):
        super().setUp()
        self.write("p.toml", PRODUCT)

    def test_one_variant_runs_at_each_size_in_the_range_and_outside(self):
        conditions = {launch["when"] for launch in self.launches("p.toml", *RANGE)}
        self.assertIn(len(conditions), range(2, 9))
        tests = [when.replace("&&", "and").replace("||", "or") for when in conditions]
        for m in range(5000):
            self.assertEqual(sum(eval(test, {"m": m}) for test in tests), 1, m)

    def test_every_variant_is_checked(self):
        symbols = len(self.launches("p.toml", *RANGE))
        self.assertIn("right, with no findings\n", self.output("run", "out/f.toml"))
        # A fault in the last one, which no small size reaches.
        code = (self.folder / "out/f.s").read_text()
        head, label, tail = code.partition(f"\nf_{symbols}:")
        self.write("out/f.s", head + label + re.sub(r"(buffer|global)_store\S*.*", "s_nop 0", tail))
        self.write("out/f.toml", (self.folder / "out/f.toml").read_text().replace(".hsaco", ".s"))
        self.assertEqual(self.call("run", "out/f.toml").returncode, 1)

    def test_it_keeps_up_with_kernels_for_each_size(self):
        self.launches("p.toml", *RANGE)
        for m in (1, 100, 777, 4096):
            size = f"m={m},n=256,k=2048"
            alone = self.model("p.toml", size, "--for-size", size)["seconds"]
            self.assertLess(self.model("out/f.toml", size)["seconds"], 1.15 * alone, m)

    def test_kernels_without_a_product(self):
        self.write("r.toml", ROW_SUMS)
        self.assertGreater(len(self.launches("r.toml", "--for-size", "m=1..8192,k=65536")), 1)
        self.output("run", "out/f.toml")
        # Variants that come out alike are one, with no condition.
        (launch,) = self.launches("k.toml", "--for-size", "i=4096..1000000,j=4096")
        self.assertNotIn("when", launch)

    def test_a_pipeline_file_says_the_same_as_the_flag(self):
        self.write("q.toml", 'extends = "default"\nfor_size = { m = "1..4096", n = 256, k = 2048 }')
        by_file = self.compiled("p.toml", "--pipeline", "q.toml")
        self.assertEqual(by_file["f.hsaco"], self.compiled("p.toml", *RANGE)["f.hsaco"])

    def test_mistakes(self):
        for cause, sizes in [
            ("from its least size to its most", "m=9..1"),
            ("only one size can have a range", "m=1..9,n=1..9"),
            ("'x' is not a whole number", "m=1..x"),
            ("no index 'q'", "q=1..9"),
        ]:
            self.refused(cause, "compile", "p.toml", "-o", "out", "--for-size", sizes)
        self.refused("no index 'q'", "compile", "p.toml", "-o", "out", "--invariant", "q")
        split = ("--invariant", "m", "--set", "SplitK.splits=2")
        self.refused("--invariant forbids", "compile", "p.toml", "-o", "out", *split)


class Tables(Variants):
    def joined(self, *tables):
        self.write("thin.toml", tiling(4))
        self.write("tall.toml", tiling(16))
        self.write("j.toml", f'extends = "default"\nvariant = [{", ".join(tables)}]')
        return ("k.toml", "--pipeline", "j.toml")

    def test_the_first_that_holds_is_taken(self):
        self.launches(
            *self.joined(
                '{ when = "i <= 32", pipeline = "thin.toml" }',
                '{ when = "i <= 64", pipeline = "tall.toml" }',
                '{ pipeline = "thin.toml" }',
            )
        )
        counts = [self.workgroups(f"i={i},j=64") for i in (32, 64, 128)]
        self.assertEqual(counts, [[8], [4], [32]])
        self.output("run", "out/f.toml")

    def test_mistakes(self):
        last = '{ pipeline = "tall.toml" }'
        for cause, first in [
            ("each variant needs a 'when'", last),
            ("in 'when'", '{ when = "q < 3", pipeline = "thin.toml" }'),
            ("takes a condition on sizes", '{ when = "i + 3", pipeline = "thin.toml" }'),
            ("cannot have variants", '{ when = "i < 3", pipeline = "j.toml" }'),
        ]:
            self.refused(cause, "compile", *self.joined(first, last), "-o", "out")


class Invariance(Variants):
    def first_rows(self, kernel, sizes, rows, *flags):
        """The bits of the first row of D, at several numbers of rows."""
        k, draw = sizes["k"], random.Random(1)
        text = ",".join(f"{name}={size}" for name, size in sizes.items())
        self.launches(self.write("f.toml", kernel), "--for-size", f"m=1..8192,{text}", *flags)
        row = struct.pack(f"<{k}f", *(draw.gauss(0, 1) for _ in range(k)))
        found = set()
        for m in rows:
            (self.folder / "a.npy").write_bytes(npy((m, k), []) + row * m)
            files = ("--input", "A=a.npy", "--output", "D=d.npy", "--force")
            fill = ("--fill", "B=0.3") if "n" in sizes else ()
            self.output("run", "out/f.toml", "--size", f"m={m},{text}", *files, *fill)
            data = (self.folder / "d.npy").read_bytes()
            found.add(data[10 + struct.unpack_from("<H", data, 8)[0] :][:4])
        return found

    def test_a_row_has_the_same_bits_among_any_number_of_rows(self):
        for case in [
            (PRODUCT, {"n": 128, "k": 2051}, (1, 20, 520)),
            (ROW_SUMS, {"k": 400001}, (1, 20)),
        ]:
            with self.subTest(case[1]):
                self.assertGreater(len(self.first_rows(*case)), 1)
                self.assertEqual(len(self.first_rows(*case, "--invariant", "m")), 1)
