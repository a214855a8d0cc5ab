"""The host, NAME.h and the Python module must make the same launches, byte for byte."""

import ctypes
import itertools
import math
import os
import random
import re
import struct
from pathlib import Path
from typing import Any

import wavesmith
from random_expressions import SMALL_FLOATS, expression, real, whole
from support import HERE, SPLIT, STRICT, Suite, Tensor, kernel_text, run
from wavesmith.arithmetic import BITS
from wavesmith.kernel_file import KernelFile

#: Values by their names in launch expressions.
Call = dict[str, Any]

C_TYPES: dict[str, Any] = {
    "void*": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
    "int64_t": ctypes.c_int64,
    "int32_t": ctypes.c_int32,
    "int8_t": ctypes.c_int8,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}


class Launchers:
    """Each gives the workspace's size and the launches as one line, or "refused"."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.file = KernelFile(path)
        source = (HERE / "recorder.c.in").read_text().replace("@NAME@", path.stem)
        library = path.with_suffix(".so")
        flags = ["-shared", "-fPIC", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
        run(
            "gcc",
            *STRICT,
            *flags,
            "-I",
            path.parent,
            "-o",
            library,
            "-xc",
            "-",
            "-lm",
            stdin=source,
        )
        self.library = ctypes.CDLL(str(library))
        self.library.take_notes.restype = self.library.check.restype = ctypes.c_char_p
        self.library.workspace_bytes.restype = ctypes.c_size_t
        body = path.with_suffix(".h").read_text().split("_args {")[1].split("}")[0]
        fields = [(name, C_TYPES[type_]) for type_, name in re.findall(r"(\S+) (\w+);", body)]
        self.structure = type("Args", (ctypes.Structure,), {"_fields_": fields})
        self.kernel = wavesmith.Kernel(path, wavesmith.HipDriver(library))
        self.reason = ""

    def host(self, calls: list[Call]) -> list[str]:
        def bits(value: float) -> int:
            return (
                value if isinstance(value, int) else struct.unpack("q", struct.pack("d", value))[0]
            )

        lines = [
            "".join(f"{name}={bits(value)};" for name, value in call.items()) for call in calls
        ]
        return run(os.environ["HOST_LAUNCHES"], self.path, stdin="\n".join(lines)).splitlines()

    def header(self, call: Call) -> str:
        named = {re.sub(r"\((\w+), (\w+)\)", r"_\1_\2", name): call[name] for name in call}
        args = ctypes.byref(self.structure(**{"workspace_bytes": 2**62} | named))
        status = self.library.launch(args)
        notes = self.library.take_notes().decode()
        self.reason = (self.library.check(args) or b"").decode()
        assert (status, bool(self.reason)) in [(0, False), (1, True)]
        return f"refused{notes}" if status else f"{self.library.workspace_bytes(args)} {notes}"

    def python(self, call: Call) -> str:
        arguments = {name: call[name] for name in [*self.file.scalars, *self.file.sizes]}
        for tensor in self.file.tensors:
            shape = [-(-call[index.name] // index.divisor) for index in tensor.indices]
            strides = [call[tensor.stride_name(index)] for index in tensor.indices[:-1]]
            if tensor.type == "e2m1":
                shape[-1], strides = -(-shape[-1] // 2), [stride // 2 for stride in strides]
            arguments[tensor.name] = Tensor(call[tensor.name], tuple(shape), (*strides, 1))
        workspace = Tensor(call["workspace"], (call.get("workspace_bytes", 2**62),), (1,))
        try:
            self.kernel(workspace=workspace, **arguments)
        except wavesmith.ArgumentError as error:
            self.reason = str(error)
            return f"refused{self.library.take_notes().decode()}"
        return f"{self.kernel.workspace_bytes(**arguments)} {self.library.take_notes().decode()}"

    def call(self, sizes: dict[str, int], draw: random.Random | None = None) -> Call:
        """Good arguments for these sizes. With `draw`, rows lie apart and addresses vary."""
        call: Call = {**sizes, "workspace": 1 << 40}
        call |= {name: draw.choice([0.0, 1.5]) if draw else 1.0 for name in self.file.scalars}
        for number, tensor in enumerate(self.file.tensors, 2):
            align = max(self.file.align, BITS[tensor.type] // 8)
            call[tensor.name] = (number << 40) + (whole(draw, 8) * align if draw else 0)
            step, stride = max(self.file.align * 8 // BITS[tensor.type], 1), 1
            extents = [-(-sizes[index.name] // index.divisor) for index in tensor.indices]
            for axis in reversed(range(len(extents) - 1)):
                # The module takes no stride from an axis that nothing steps along.
                gap = whole(draw, 30) if draw and extents[axis] > 1 and 0 not in extents else 0
                stride = -(-min(stride * extents[axis + 1] + gap, 2**48) // step) * step
                call[tensor.stride_name(tensor.indices[axis])] = stride
        return call

    def with_one_nan(self, line: str) -> str:
        """Which NaN an operation gives is the processor's choice."""
        packings = {launch.symbol: launch.packing for launch in self.file.launches}

        def repacked(match: re.Match[str]) -> str:
            values = packings[match[2]].unpack(bytes.fromhex(match[3]))
            same = [math.nan if math.isnan(value) else value for value in values]
            return match[1] + packings[match[2]].pack(*same).hex()

        return re.sub(r"((\w+):\S+:)(\w*)", repacked, line)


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
        packed = kernel_text("Z[i,j] = X[i,j] * S[i,j/32]", X="e2m1", S="e8m0", Z="f32")
        kernels = [
            self.compile("gemm", "gemm_f16"),
            self.compile("split", "gemm_f16", *SPLIT),
            self.compile("batched", batched),
            self.compile("scaled", "gemm_mxfp4", "--target", "gfx950"),
            self.compile("stream", "axpby"),
            self.compile("packed", packed, "--target", "gfx950"),
        ]
        self.assertRegex(kernels[2].read_text(), "bit_width", "no fast division is tried")
        self.assertIn("[[launch.then]]", kernels[1].read_text())
        draw = random.Random(1)
        for path in kernels:
            with self.subTest(path.stem):
                launchers = Launchers(path)
                divisors = launchers.file.sizes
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
                self.assertIn("does not fit", launchers.reason)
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
            ({"C": good["D"], "stride(C, m)": 128}, "(D and C|C and D) are the same memory"),
            ({"A": good["D"]}, "(D and A|A and D) are the same memory"),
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
