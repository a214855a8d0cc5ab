"""Absurd requests are refused as docs/limits.md says, and outputs are whole or absent."""

import os
import resource

from workplace import EXPERIMENT, GEMM, Workplace

ASSEMBLY = """.text
.globl k
.p2align 8
.type k,@function
k:
{}
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr 8
.amdhsa_next_free_sgpr 16
.amdhsa_accum_offset 4
.end_amdhsa_kernel
"""
LAUNCH = """
[launch]
target = "gfx942"
code = "k.s"
symbol = "k"
workgroup = [64]
arguments = []
"""


def kernel(formula: str, tensors: str = "XZ") -> str:
    types = "".join(f'{name} = "f32"\n' for name in tensors)
    return f'name = "k"\ncompute = """{formula}"""\n[types]\n{types}'


def squares(count: int, indices: str) -> str:
    """Statements that end with T{count}, each the square of the one before."""
    steps = [f"T{i + 1}[{indices}] = T{i}[{indices}] * T{i}[{indices}]\n" for i in range(count)]
    return f"T0[{indices}] = X[{indices}]\n" + "".join(steps)


def graph(operations: str) -> str:
    return f"wavesmith graph 1\ncoordinates {{}}\ncontrol {{ {operations} }}"


class Limits(Workplace):
    def tearDown(self) -> None:
        self.assertLess(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, 2 << 20)  # KiB

    def test_endless_and_huge_files(self) -> None:
        for words in [("opt",), ("sweep", "-o", "out"), ("opt", "k.toml", "--target")]:
            self.refused("/dev/zero: it is longer than the limit of 16 MiB", *words, "/dev/zero")
        with open(self.folder / "x.npy", "wb") as sparse:
            sparse.truncate(1 << 36)
        done = self.call("run", "k.toml", "--input", "X=x.npy")
        self.assertEqual(done.returncode, 2)
        self.assertIn("longer than the limit of 1024 MiB", done.stderr)

    def test_toml_formulas_and_graphs(self) -> None:
        indices = ",".join(f"i{i}" for i in range(33))
        for cause, text in [
            ("at most 1 MiB", "#" * (1 << 20) + "\n"),
            ("at most 10000 dots", "a" + ".a" * 200_000 + " = 1"),
            ("nested more than 100 deep", "a" + ".a" * 9_999 + " = 1"),
            ("at most 32768 bytes", kernel(squares(10_000, "i") + "Z[i] = T10000[i]")),
            ("at most 500 terms", kernel(squares(300, "i") + "Z[i] = T300[i]")),
            ("at most 32 indices", kernel(f"Z[{indices}] = X[{indices}]")),
            ("limit of 32768 operations", graph("Barrier " * 40_000)),
            ("limit of 262144 operations", graph(("Kernel {" + "Barrier " * 30_000 + "}") * 9)),
        ]:
            with self.subTest(cause):
                self.refused(cause, "opt", self.write("input", text))

    def test_values_that_are_used_twice_do_not_double(self) -> None:
        for compute in [squares(200, "i") + "Z[i] = T200[i]",
                        squares(200, "i,k") + "Z[i] = sum(T200[i,k])"]:
            self.assertEqual(self.call("opt", self.write("input", kernel(compute))).returncode, 0)

    def test_sizes(self) -> None:
        self.write("gemm.toml", GEMM)
        for sizes in ["m=1,n=1,k=2147483647", "m=1000000,n=1000000,k=1000"]:
            self.refused("GiB of memory", "run", "gemm.toml", "--size", sizes)
        self.write("k.toml", kernel("Z[i] = sum(X[i] * Y[j] * W[k] + 1)", "XYWZ"))
        self.refused("1e.15 terms", "run", "k.toml", "--size", "i=100000,j=100000,k=100000")

    def test_strides(self) -> None:
        self.write("k.toml", kernel("Z[i,j] = X[i,j] + Y[i,j]", "XYZ"))
        run = ("run", "k.toml", "--size")
        self.refused("GiB of memory", *run, "i=200000000,j=1", "--stride", "X=100000")
        # A row and its poison take 24 KiB in all, so each of these tensors would fit alone.
        rows = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") // (48 << 10)
        self.refused("GiB of memory", *run, f"i={rows},j=1", "--stride", "X=9999,Y=9999,Z=9999")
        self.refused("overlap itself", *run, "i=2000000000,j=2", "--stride", "Z=1", "--model")
        self.write("k.toml", kernel("Z[b,i,j] = X[b,i,j]"))
        flags = ("b=50000,i=50000,j=1", "--stride", "Z=1,50000", "--model")
        self.refused("at most 67108864 rows", *run, *flags)

    def test_kernels_that_would_not_end(self) -> None:
        nops = ".rept 1000\ns_nop 0\n.endr\ns_endpgm"
        for cause, code, launch in [
            ("seems endless", "s_branch k", "grid = [1]"),
            ("runs at most 16777216", "s_endpgm", "grid = [60000, 60000]"),
            ("5000000000 instructions for a launch", nops, "grid = [16000000]"),
            ("at most 4 GiB", "s_endpgm", "grid = [1]\nworkspace_bytes = 9000000000"),
            ("limit of 1024 MiB of memory", ".fill 3000000000, 4, 0", "grid = [1]"),
        ]:
            with self.subTest(cause):
                self.write("k.s", ASSEMBLY.format(code))
                self.write("k.toml", kernel("Z[i] = X[i]") + LAUNCH + launch)
                self.refused(cause, "run", "k.toml", "--size", "i=4")

    def test_a_matrix_instruction_counts_as_eight(self) -> None:
        product = "v_mfma_f32_4x4x4_16b_f16 v[0:3], v[4:5], v[4:5], 0"
        self.write("k.s", ASSEMBLY.format(f".rept 20\n{product}\n.endr\ns_endpgm"))
        self.write("k.toml", kernel("Z[i] = X[i]") + LAUNCH + "grid = [1]")
        run = ("run", "k.toml", "--size", "i=4", "--set")
        self.refused("seems endless", *run, "emulator.max_instructions=160")
        self.assertEqual(self.call(*run, "emulator.max_instructions=161").returncode, 1)  # no Z


class FullDisk(Workplace):
    def test_a_command_writes_all_of_its_files_or_none(self) -> None:
        self.write("out/scale.hsaco", "from before")
        self.write("z.npy", "from before")
        for room, words in [
            (20_000, ("compile", "k.toml", "-o", "out")),  # the code object fits, the header not
            (20_000, ("compile", "k.toml", "-o", "new/folder")),
            (20_000, ("run", "k.toml", "--size", "i=99,j=99", "--output", "Z=z.npy")),
            (500, ("opt", "k.toml", "-o", "k.graph")),
            (500, ("new-pass", "Mine")),
        ]:
            with self.subTest(words):
                limit = ("prlimit", f"--fsize={room}")
                self.refused("cannot write .*: File too large", *words, under=limit)

    def test_a_sweep_keeps_its_earlier_results_and_resumes(self) -> None:
        self.output("sweep", self.write("e.toml", EXPERIMENT), "-o", "out")
        before = self.files("out")
        self.write("e.toml", EXPERIMENT.replace("[8, 64]", "[8, 64], [16, 64]"))
        done = self.call("sweep", "e.toml", "-o", "out", under=("prlimit", "--fsize=20000"))
        self.assertEqual(done.returncode, 2, done.stderr)
        after = self.files("out")
        self.assertEqual({name: after[name] for name in before}, before)
        self.assertFalse([name for name in after if ".wavesmith-" in name])
        self.assertIn("3 right; 3 already known", self.output("sweep", "e.toml", "-o", "out"))

    def test_standard_output(self) -> None:
        to_full_device = ("sh", "-c", '"$@" >/dev/full', "sh")
        for words in [("opt", "k.toml"), ("run", "k.toml", "--size", "i=1,j=1"), ("plugins",)]:
            self.refused("No space left", *words, under=to_full_device)
