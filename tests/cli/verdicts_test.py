"""A default `run` catches each kind of wrong kernel, and says how much it has seen."""

import json
import re
import shlex

from workplace import npy, GEMM, Workplace

SIZE = ("--size", "m=150,n=70,k=300")
FUNCTION = 'name = "f"\ncompute = "Y[i] = {}"\ntypes = {{ X = "f32", Y = "f32" }}\n'


class Edited(Workplace):
    """Compiles a kernel into out/, for a test to spoil."""

    def build(self, kernel, *flags):
        self.write("k.toml", kernel)
        self.output("compile", "k.toml", "-o", "out", "--name", "k", "--force", *flags)
        self.edit("k.toml", r"k\.hsaco", "k.s")

    def edit(self, name, pattern, replacement):
        text, count = re.subn(pattern, replacement, (self.folder / "out" / name).read_text())
        self.assertGreater(count, 0, pattern)
        self.write("out/" + name, text)

    def report(self, *flags, status):
        done = self.call("run", "out/k.toml", "--json", *flags)
        self.assertEqual(done.returncode, status, done.stdout[-2000:] + done.stderr)
        return json.loads(done.stdout)

    def failed_trial(self, *flags):
        """The name of the first trial that fails. Its flags must show the fault again."""
        check = self.report(*flags, status=1)["check"]
        self.report(*shlex.split(check["repeat"]), status=1)
        return next(trial["name"] for trial in check["trials"] if not trial["ok"])


def kinds(report):
    return {finding["kind"] for finding in report["findings"]}


class Disputed(Edited):
    def test_a_rule_that_amd_breaks_too_fails_only_our_own_code(self):
        self.build(FUNCTION.format("X[i]"))
        early = "v_cmp_eq_u32 vcc, 0, v0\nv_cndmask_b32 v0, v0, v0, vcc\ns_endpgm"
        self.edit("k.s", "s_endpgm", early)
        self.assertEqual(kinds(self.report(status=1)), {"hazard"})
        self.edit("k.toml", r"(?s)\[built_with\].*", "")
        report = self.report(status=0)
        self.assertEqual(report["findings"], [])
        self.assertIn("v_cndmask_b32", report["warnings"][0])
        self.edit("k.s", "v_cndmask_b32 v0, v0, v0, vcc", "v_div_fmas_f32 v0, v0, v0, v0")
        self.assertEqual(kinds(self.report(status=1)), {"hazard"})


class Strides(Edited):
    def test_a_kernel_without_them_must_promise_dense_tensors(self):
        self.build(GEMM)
        self.edit("k.toml", r"stride\([AB], .\)", "k")
        self.edit("k.toml", r"stride\([CD], .\)", "n")
        self.assertIn("assume.dense", json.dumps(self.report(*SIZE, status=1)["findings"]))
        self.edit("k.toml", r"\[launch\]", "[assume]\ndense = true\n[launch]")
        self.report(*SIZE, status=0)

    def test_a_dense_tensor_s_stride_may_fix_the_only_open_size(self):
        kernel = FUNCTION.replace("Y[i]", "Y[i,j]").format("X[i,j]")
        self.build(kernel + "assume = { dense = true }\n")
        report = self.report("--size", "i=300", "--stride", "X=700", status=0)
        self.assertEqual(report["sizes"], {"i": 300, "j": 700})

    def test_no_tensor_s_stride_serves_for_another(self):
        for taken, given in ("stride(B, n)", "stride(A, m)"), ("stride(C, m)", "stride(D, m)"):
            self.build(GEMM)
            self.edit("k.toml", re.escape(taken), given)
            self.report(*SIZE, status=1)

    def test_a_lost_carry_is_found(self):
        self.build(GEMM)
        self.edit("k.s", "s_addc_u32", "s_add_u32")
        self.assertIn("out_of_bounds", kinds(self.report(*SIZE, status=1)))


class Values(Edited):
    def test_each_open_scalar_is_tried_at_zero(self):
        for scalar in "alpha", "beta":
            self.build(GEMM)
            self.edit("k.toml", r'grid = \["(.*?)"', rf'grid = ["select({scalar} == 0, 0, \1)"')
            self.assertEqual(self.failed_trial(*SIZE), f"{scalar} = 0")
            self.report(*SIZE, "--arg", f"{scalar}=2", status=0)

    def test_the_wide_range_shows_what_numbers_near_one_do_not(self):
        for computed, claimed in (
            ("relu(X[i])", "min(relu(X[i]), 6)"),
            ("(exp(2 * X[i]) - 1) / (exp(2 * X[i]) + 1)", "tanh(X[i]) + 1 - 1"),
            ("fmax(X[i], 0)", "max(X[i], 0)"),
        ):
            self.build(FUNCTION.format(computed))
            self.report("--size", "i=5000", status=0)
            self.edit("k.toml", re.escape(computed), claimed)
            self.assertEqual(self.failed_trial("--size", "i=5000"), "wide range")

    def test_a_kernel_that_flushes_is_told_of_the_promise(self):
        self.build(GEMM + "[assume]\nflush_subnormals = true\n", "--target", "gfx90a")
        self.report(*SIZE, status=0)
        self.edit("k.toml", "flush_subnormals = true", "flush_subnormals = false")
        self.assertIn("flushed_subnormals", kinds(self.report(*SIZE, status=1)))

    def test_given_inputs_do_not_stand_in_for_random_ones(self):
        self.build(FUNCTION.format("X[i] + 4096 - 4096"))
        self.edit("k.toml", r" \+ 4096 - 4096", "")
        (self.folder / "x.npy").write_bytes(npy((500,), [0.5] * 500))
        self.assertEqual(self.failed_trial("--input", "X=x.npy"), "random reals")
        self.assertEqual(self.failed_trial("--fill", "X=1", "--size", "i=500"), "random reals")

    def test_a_run_that_decides_nothing_is_not_right(self):
        self.build(FUNCTION.format("1 / (X[i] - X[i])"))
        self.assertEqual(kinds(self.report("--size", "i=100", status=1)), {"undecided"})
        self.report("--size", "i=0", status=0)


class Coverage(Edited):
    def test_it_says_when_the_main_loop_never_ran(self):
        self.build(GEMM)
        short = ("--size", "m=300,n=200,k=50")
        coverage = self.report(*short, status=0)["coverage"]
        self.assertFalse(coverage["main_loop_ran"])
        self.assertLess(coverage["share"], 0.95)
        self.assertIn("but the main loop never ran", self.output("run", "out/k.toml", *short))

    def test_sizes_that_are_left_open_reach_every_loop(self):
        self.build(GEMM)
        coverage = self.report(status=0)["coverage"]
        self.assertTrue(coverage["main_loop_repeated"])
        self.assertEqual(coverage["loops_ran"], coverage["loops"])
        self.assertGreater(coverage["share"], 0.99)
        self.assertEqual(self.report("--size", "m=5", status=0)["sizes"]["m"], 5)
