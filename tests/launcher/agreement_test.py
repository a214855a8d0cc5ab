"""The host, NAME.h and the Python module must make the same launches, byte for byte."""

import itertools
import math
import random
import struct

from launchers import Call, Launchers
from random_expressions import SMALL_FLOATS, expression, real, whole
from support import HERE, SPLIT, Suite, kernel_text


class Agreement(Suite):
    def hold_together(self, launchers: Launchers, calls: list[Call]) -> None:
        """The launchers know limits that the host checks elsewhere, so they may refuse more."""
        launched = 0
        for call, expected in zip(calls, launchers.host(calls), strict=True):
            header = launchers.header(call)
            if header == "refused" and expected != "refused":
                self.assertRegex(launchers.reason, "2\\^48|larger grid", call)
                expected = "refused"
            for line in (header, launchers.python(call)):
                self.assertEqual(
                    launchers.with_one_nan(line), launchers.with_one_nan(expected), call
                )
            launched += expected != "refused"
        self.assertGreater(launched, len(calls) / 2)

    def test_compiled_kernels_at_sizes_up_to_the_limit(self) -> None:
        batched = kernel_text("D[b,m,n] = sum(A[b,m,k] * B[b,n,k])", A="f16", B="f16", D="f32")
        packed = kernel_text("Z[i,j] = X[i,j] * S[i,j/32] + W[i,j]",
                             X="e2m1", S="e8m0", W="e2m3", Z="u4")
        kernels = [
            self.compile("gemm", "gemm_f16"),
            self.compile("split", "gemm_f16", *SPLIT),
            self.compile("batched", batched),
            self.compile("scaled", "gemm_mxfp4", "--target", "gfx950"),
            self.compile("stream", "axpby"),
            self.compile("range", "gemm_f16", "--for-size", "m=1..4096,n=1024,k=4096"),
            self.compile("packed", packed, "--target", "gfx950"),
        ]
        self.assertRegex(kernels[2].read_text(), "bit_width", "no fast division is tried")
        self.assertIn("[[launch.then]]", kernels[1].read_text())
        draw = random.Random(1)
        for path in kernels:
            with self.subTest(path.stem):
                launchers = Launchers(path)
                divisors = launchers.signature.sizes
                calls = []
                for _ in range(300):
                    large = draw.choice(list(divisors))
                    sizes = {name: whole(draw, 31 if name == large else 13) for name in divisors}
                    sizes = {name: size - size % divisors[name] for name, size in sizes.items()}
                    calls.append(launchers.call(sizes, draw))
                self.hold_together(launchers, calls)

    def arguments_graph(self, arguments: list[tuple[str, str]]) -> str:
        """Kernels that do nothing with these arguments, each a type and a value."""
        lines = [f'%a{i} = Argument(type: "{t}", value: {v})' for i, (t, v) in enumerate(arguments)]
        names = [f"%a{i}" for i in range(len(arguments))]
        kernels = [
            f"Kernel(waves: 1, grid: [1], arguments: [{', '.join(names[i : i + 25])}]) {{}}"
            for i in range(0, len(names), 25)
        ]
        template = (HERE / "arguments.graph.in").read_text()
        return template.replace("@ARGUMENTS@", "\n".join(lines)).replace(
            "@KERNELS@", "\n".join(kernels)
        )

    def test_every_operation_and_conversion(self) -> None:
        draw = random.Random(2)
        arguments = [("f64", f"f64({t}({v}))") for t in SMALL_FLOATS for v in ("a", "x", "j")]
        arguments += [("i64", f"i64({t}({v}))") for t in ("i64", "i32", "i8") for v in ("a", "x")]
        for name in ("min", "max", "min_nan", "max_nan"):
            arguments += [("f64", f"{name}({pair}) + 0") for pair in ("x, f64(a)", "sqrt(x), 1.0")]
        for type_ in ["i64", "i64", "i32", "f32", "f64"] * 60:
            arguments.append((type_, expression(draw, type_, draw.randint(1, 3))))
        launchers = Launchers(self.compile("operations", self.arguments_graph(arguments)))
        calls = []
        for _ in range(300):
            call = launchers.call({"m": whole(draw, 12), "n": whole(draw, 31)}, draw)
            call |= {"a": real(draw), "x": real(draw) * draw.choice([1, 1, math.pi, 1e200])}
            call |= {"h": draw.randint(-2048, 2048) / 64, "c": draw.randint(-128, 127)}
            calls.append(call | {"j": whole(draw, 31) ^ draw.choice([0, -1])})
        self.hold_together(launchers, calls)

    def test_a_narrow_scalar_is_rounded_and_a_wide_argument_refused(self) -> None:
        graph = self.arguments_graph([("f32", "f32(h)"), ("i32", "m * n"), ("u32", "m - n")])
        launchers = Launchers(self.compile("narrow", graph))
        for sizes in [{"m": 2**16, "n": 2**15}, {"m": 2, "n": 3}]:
            call = launchers.call(sizes) | {"j": 0, "c": 0}
            self.assertEqual(launchers.host([call]), ["refused"])
            for launch in (launchers.header, launchers.python):
                self.assertEqual(launch(call), "refused")
                self.assertRegex(launchers.reason, "(its|of type) [iu]32")
        call = launchers.call({"m": 3, "n": 2}) | {"j": 0, "c": 0, "h": 0.1}
        for launch in (launchers.header, launchers.python):
            self.assertIn(struct.pack("fiI", 0.0999755859375, 6, 1).hex(), launch(call))

    def test_both_launchers_keep_the_same_promises(self) -> None:
        launchers = Launchers(self.compile("promises", "gemm_f16_aligned", *SPLIT))
        good = launchers.call({"m": 64, "n": 64, "k": 512})
        cases: list[tuple[Call, str]] = [
            ({}, ""),
            ({"m": -16}, "m .*must be from 0 to 2147483647"),
            ({"k": 2**31}, "k .*must be from 0 to 2147483647"),
            ({"k": 100}, r"k .*multiple of \d+"),
            ({"A": good["A"] + 2}, r"A .*multiple of 16 bytes, as \[assume\] promises"),
            ({"stride(B, n)": 516}, "stride.B.*multiple of 8 elements"),
            ({"stride(A, m)": -512}, "stride.A.* from 0 to 2"),
            ({"stride(A, m)": 2**47}, "A spans more"),
            ({"stride(A, m)": 0}, ""),
            ({"stride(D, m)": 56}, "output D make its rows overlap"),
            ({"D": 0}, "D is .*null, but this launch writes it"),
            ({"C": 0}, "C is .*null, but this launch reads it"),
            ({"C": 0, "beta": 0.0}, ""),
            ({"A": 0, "B": 0, "k": 0}, ""),
            ({"C": good["D"]}, ""),
            ({"C": good["D"], "stride(C, m)": 128}, "output D could overlap C"),
            ({"A": good["D"]}, "output D could overlap A"),
            ({"workspace": 0}, "workspace"),
            ({"workspace": good["workspace"] + 8}, "workspace must be .*multiple of 16"),
            ({"workspace_bytes": 4 * 64 * 64 * 4}, ""),
            ({"workspace_bytes": 4 * 64 * 64 * 4 - 1}, "workspace.*this launch needs"),
        ]
        for change, reason in cases:
            for launch in (launchers.header, launchers.python):
                with self.subTest(change=change, launcher=launch.__name__):
                    if reason:
                        self.assertEqual(launch(good | change), "refused")
                        self.assertRegex(launchers.reason, reason)
                    else:
                        self.assertIn(" promises_2:", launch(good | change))

    def test_no_output_that_overlaps_itself_is_launched(self) -> None:
        launchers = Launchers(
            self.compile("copy", kernel_text("Z[a,b,c] = X[c]", X="f32", Z="f32"))
        )
        good = launchers.call({"a": 2, "b": 3, "c": 2})
        accepted = set()
        for strides in itertools.product(range(9), repeat=2):
            call = good | {"stride(Z, a)": strides[0], "stride(Z, b)": strides[1]}
            line = launchers.header(call)
            self.assertEqual(launchers.python(call), line)
            if line != "refused":
                places = itertools.product(range(2), range(3), range(2))
                self.assertEqual(
                    len({a * strides[0] + b * strides[1] + c for a, b, c in places}), 12
                )
                accepted.add(strides)
        self.assertLessEqual({(6, 2), (2, 4), (8, 3), (3, 5)}, accepted)
