"""Each limit that is quick to reach, from both sides: the most is taken, one more is refused."""

import string
from collections.abc import Callable

from workplace import EXPERIMENT, SCALE, Workplace

Text = Callable[[int], str]


def kernel(formula: str, tensors: str = "X Z") -> str:
    types = "".join(f'{name} = "f32"\n' for name in tensors.split())
    return f'name = "k"\ncompute = """{formula}"""\n[types]\n{types}'


def graph(operations: str, header: str = "", coordinates: str = "") -> str:
    coordinates += ' %v = Variable(type: "f32", time: "lane")'
    return (f"wavesmith graph 1\n{header}\ncoordinates {{ {coordinates} }}\n"
            f"control {{ Kernel(waves: 1, grid: [1]) {{ {operations} }} }}\n")


def padded(text: str, size: int) -> str:
    return text + "#" * (size - len(text))


def indices(count: int) -> str:
    return ",".join(f"i{i}" for i in range(count))


class Boundaries(Workplace):
    def check(self, most: int, text: Text, *words: str, name: str = "input") -> None:
        """Each word may have a {} for the number."""
        for count, status in ((most, 0), (most + 1, 2)):
            self.write(name, text(count))
            done = self.call(*(word.format(count) for word in words))
            self.assertEqual(done.returncode, status, f"{count}: {done.stderr[:300]}")
        self.assertRegex(done.stderr,
                         "^wavesmith: .*(limit|at most|more than|up to|from . to|may be)")

    def check_reads(self, most: int, text: Text) -> None:
        self.check(most, text, "opt", "input", "--no-passes", "-o", "/dev/null")

    def check_compiles(self, most: int, text: Text) -> None:
        self.check(most, text, "compile", "input", "-o", "out")

    def test_files(self) -> None:
        self.check_reads(1 << 20, lambda size: padded(SCALE, size))
        self.check_reads(10_000, lambda count: f"{SCALE}#{'.' * count}")
        self.check_reads(16 << 20, lambda size: padded(graph(""), size))

    def test_formulas(self) -> None:
        self.check_compiles(32 << 10, lambda size: kernel(padded("Z[i] = X[i]", size)))
        self.check_compiles(500, lambda count: kernel("Z[i] = " + " + ".join(["X[i]"] * count)))
        self.check_compiles(32, lambda count: kernel(f"Z[{indices(count)}] = X[{indices(count)}]"))
        self.check_compiles(32, lambda count: kernel(f"Z[i] = X[{','.join('i' * count)}]"))
        names = " ".join([*string.ascii_uppercase, "Out"])
        self.check_compiles(26, lambda count: kernel(",".join("i" * count) + "->i", names))

    def test_graphs(self) -> None:
        self.check_reads(1 << 15, lambda count: graph("NOP() " * count))
        # The Kernel and the innermost operation are a level each.
        self.check_reads(198, lambda depth: graph(
            "Conditional(condition: true) {" * depth + "NOP()" + "}" * depth))
        self.check_reads(2000, lambda depth: graph(
            f"Assign(result: %v, value: {'abs(' * depth}%v{')' * depth})"))
        self.check_reads(2000, lambda count: graph(
            f"Assign(result: %v, value: %v{' + %v' * count})"))

    def test_large_graphs(self) -> None:
        def operations(count: int) -> str:
            runs = (min(1024, count - start) for start in range(0, count, 1024))
            return graph("".join(f"Conditional(condition: true) {{{'NOP() ' * (run - 1)}}}"
                                 for run in runs))

        # The graph's root and its Kernel count too, as does the Variable.
        self.check_reads((1 << 18) - 2, operations)
        self.check_reads((1 << 18) - 1, lambda count: graph("", coordinates=" ".join(
            f"%d{i} = Dimension(size: 2)" for i in range(count))))
        self.check_reads(1 << 16, lambda count: graph("", coordinates=(
            f'%e = Unroll(size: {count}) %t = WaveTile(type: "f32", dims: [%e])')))
        self.check_reads(200, lambda depth: graph("", f"mine: {'[' * depth}{']' * depth}"))

    def test_a_value_past_a_limit_is_found(self) -> None:
        self.write("input", graph("", f"mine: [{'1,' * (1 << 20)}]"))
        self.assertRegex(self.call("opt", "input", "--no-passes").stderr, "input:2:.* items")

    def test_sizes(self) -> None:
        copy = kernel("Z[i] = X[i]")
        self.check((1 << 31) - 1, lambda _: copy, "run", "input", "--model", "--size", "i={}")

    def test_variants(self) -> None:
        def pipeline(count: int) -> str:
            early = "".join(f'{{ when = "i == {i}", pipeline = "minimal" }},'
                            for i in range(1, count))
            return f'extends = "minimal"\nvariant = [{early} {{ pipeline = "minimal" }}]'

        self.check(64, pipeline, "compile", "k.toml", "--pipeline", "p.toml", "-o", "out",
                   name="p.toml")

    def test_sweeps(self) -> None:
        def experiment(count: int) -> str:
            sizes = ",".join(f"{{ i = {i + 1}, j = 1 }}" for i in range(count))
            return EXPERIMENT.replace("{ i = 64, j = 256 }", sizes)

        self.check(10_000, experiment, "sweep", "e.toml", "-o", "out", "--shard", "1/20000",
                   name="e.toml")

    def test_variants_of_a_sweep(self) -> None:
        def experiment(count: int) -> str:
            return (f'{EXPERIMENT}"KeepWorkgroups.workgroups" = {list(range(count))}\n'
                    f'"StreamAccesses.min_bytes" = {list(range(500))}')

        self.check(1000, experiment, "sweep", "e.toml", "-o", "out", "--shard", "1/1000000",
                   name="e.toml")
