"""Every launcher takes just the calls whose tensors lie as the kernel needs them."""

import itertools
import math
import random
from collections.abc import Iterator

import wavesmith
from launchers import Call, Launchers
from support import SPLIT, Suite, kernel_text
from wavesmith.signature import Tensor

BASE = 1 << 32
DENSE = "[assume]\ndense = true\nflush_subnormals = true"


def shape_of(tensor: Tensor, call: Call) -> list[int]:
    return [-(-call[index.name] // index.divisor) for index in tensor.indices]


def bytes_of(tensor: Tensor, call: Call) -> list[int]:
    """The oracle: where each element lies, in the order of the indices."""
    strides = [call[tensor.stride_name(axis)] for axis in range(len(tensor.indices) - 1)] + [1]
    bits, shape = tensor.bits, shape_of(tensor, call)
    shape[-1:] = [size + -size % tensor.group() for size in shape[-1:]]
    return [
        call[tensor.name] + sum(i * s for i, s in zip(place, strides, strict=False)) * bits // 8 + k
        for place in itertools.product(*map(range, shape))
        for k in range(max(bits // 8, 1))
    ]


def overlaps(tensors: list[Tensor], call: Call) -> bool:
    places = {tensor: bytes_of(tensor, call) for tensor in tensors}
    for a, b in itertools.permutations(tensors, 2):
        alike = not b.is_output and (a.indices, a.bits) == (b.indices, b.bits)
        in_place = alike and places[a] == places[b]
        if a.is_output and set(places[a]) & set(places[b]) and not in_place:
            return True
    return False


def scatter(launchers: Launchers, draw: random.Random) -> Call:
    """Small tensors close together. An output's axes nest, in any order; an input's need not."""
    call = launchers.call({name: draw.choice([1, 2, 3, 3, 4])
                           for name in launchers.signature.sizes})
    gaps = draw.choice([8, 40, 200])
    for tensor in launchers.signature.tensors:
        shape, group = shape_of(tensor, call), tensor.group()
        call[tensor.name] = BASE + draw.randrange(gaps) * max(tensor.bits // 8, 1)
        reach = shape[-1] if shape else 1
        for axis in draw.sample(range(len(shape[:-1])), len(shape[:-1])):
            least = reach if tensor.is_output or draw.random() < 0.5 else 0
            stride = -(-(least + draw.randrange(gaps)) // group) * group
            call[tensor.stride_name(axis)] = stride
            reach += stride * (shape[axis] - 1)
    return call


def slices(draw: random.Random, sizes: list[int]) -> tuple[list[int], list[range], list[range]]:
    """A buffer's shape, and two slices of it that have these sizes."""
    shape, pairs = [], []
    for axis, size in enumerate(sizes):
        steps = [1, 1] if axis == len(sizes) - 1 else draw.choices([1, 2, 3, 4, 6, 7], k=2)
        starts = [draw.choice([0, 0, 1, 2, size - 1, size]) for _ in steps]
        pairs.append([range(i, i + size * n, n) for i, n in zip(starts, steps, strict=True)])
        shape.append(max(each[-1] for each in pairs[-1]) + draw.randint(1, 2))
    return shape, [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def meet(a: range, b: range) -> bool:
    """If at all, then within one period of the later start."""
    start = max(a.start, b.start)
    return any(i in a and i in b for i in range(start, start + a.step * b.step))


class Memory(Suite):
    def hold_to(self, launchers: Launchers, cases: list[tuple[Call, str]]) -> None:
        """Each call comes with a part of the reason why it is refused, or with none."""
        by_host = launchers.host([call for call, _ in cases], "--check")
        for (call, reason), line in zip(cases, by_host, strict=True):
            self.assertEqual(line == "refused", bool(reason), call)
            for launch in (launchers.header, launchers.python):
                self.assertEqual(launch(call) == "refused", bool(reason), (launchers.reason, call))
                if reason:
                    self.assertIn(reason, launchers.reason, call)

    def hold_to_both_kinds(self, launchers: Launchers, cases: list[tuple[Call, str]]) -> None:
        refused = sum(bool(reason) for _, reason in cases)
        self.assertGreater(min(refused, len(cases) - refused), len(cases) / 10)
        self.hold_to(launchers, cases)

    def launchers(self, name: str, compute: str, assume: str = "", **types: str) -> Launchers:
        text = kernel_text(compute, assume, **types)
        return Launchers(self.compile(name, text, "--target", "gfx950"))

    def test_random_layouts_against_every_byte(self) -> None:
        draw = random.Random(3)
        for number, (compute, types) in enumerate(
            [
                ("Z[a,b,c] = X[a,b,c]", {"X": "f16", "Z": "f16"}),
                ("Z[a,b,c,d] = X[b,a,d,c]", {"X": "i8", "Z": "i8"}),
                ("Z[a,b,c] = X[b,c] * V[a] * S[]", dict.fromkeys("VSZ", "f32") | {"X": "e2m1"}),
                ("Z[a,b,c] = X[b,c]", {"X": "e2m3", "Z": "u4"}),
                ("Y[a,b] = X[a,b]\nZ[a,b] = 2 * X[a,b]", {"X": "f32", "Y": "f32", "Z": "f16"}),
            ]
        ):
            launchers = self.launchers(f"random{number}", compute, **types)
            calls = [scatter(launchers, draw) for _ in range(1500)]
            tensors = launchers.signature.tensors
            cases = [(call, "could overlap" if overlaps(tensors, call) else "") for call in calls]
            self.hold_to_both_kinds(launchers, cases)

    def test_slices_of_one_vast_buffer(self) -> None:
        def cases() -> Iterator[tuple[Call, str]]:
            draw = random.Random(4)
            for _ in range(1500):
                sizes = [1 << bits for bits in draw.sample([1, 4, 7, 17], 4)]
                sizes = [size + draw.randrange(-1, 2) for size in sizes]
                shape, *parts = slices(draw, sizes)
                units = [math.prod(shape[axis + 1 :]) for axis in range(4)]
                call = launchers.call(dict(zip("abcd", sizes, strict=True)))
                for name, part in zip("XZ", parts, strict=True):
                    axes = list(zip("abcd", part, units, strict=True))
                    call[name] = BASE + 2 * sum(each.start * unit for _, each, unit in axes)
                    call |= {f"stride({name}, {i})": each.step * unit for i, each, unit in axes[:3]}
                clash = all(map(meet, *parts)) and parts[0] != parts[1]
                yield call, "could overlap X" if clash else ""

        launchers = self.launchers("sliced", "Z[a,b,c,d] = X[a,b,c,d]", X="f16", Z="f16")
        self.hold_to_both_kinds(launchers, list(cases()))

    def test_tall_matrices_whose_rows_drift_towards_each_other(self) -> None:
        launchers = self.launchers("drift", "Z[i,j] = X[i,j]", X="i8", Z="i8")
        width, pitch = 1 << 20, 1 << 23
        # Each row of X starts one byte nearer to the next row of Z, which the last one just meets.
        rows = pitch - 2 * width + 2
        layout = {"Z": BASE, "X": BASE + width, "stride(Z, i)": pitch, "stride(X, i)": pitch + 1}
        call = launchers.call({"i": rows, "j": width}) | layout
        # Only with one more row of Z is there anything to meet.
        shifted = call | {"Z": BASE + pitch}
        self.hold_to(
            launchers, [(call, ""), (shifted, "could overlap"), (shifted | {"i": rows - 1}, "")]
        )

    def test_what_a_gemm_may_share(self) -> None:
        launchers = Launchers(self.compile("gemm", "gemm_f16", *SPLIT))
        good = launchers.call({"m": 64, "n": 64, "k": 512})
        a, d, scratch = good["A"], good["D"], 4 * 64 * 64 * 4
        halves = {"stride(C, m)": 128, "stride(D, m)": 128}
        cases: list[tuple[Call, str]] = [
            ({"C": d}, ""),
            ({"C": d + 2}, "output D could overlap C"),
            ({"C": d + 2, "beta": 0.0}, ""),
            ({"C": d + 128} | halves, ""),
            ({"C": d + 126} | halves, "output D could overlap C"),
            ({"B": a + 2, "C": a + 4}, ""),
            ({"A": d + 2, "k": 0}, ""),
            ({"workspace": d + 64 * 128}, ""),
            ({"workspace": d + 64 * 128 - 16}, "workspace could overlap D"),
            ({"workspace": a - scratch}, ""),
            ({"workspace": a - scratch + 16}, "workspace could overlap A"),
            ({"workspace": a + 1024, "stride(A, m)": 512 + scratch // 2}, ""),
            ({"workspace": a + 1040, "stride(A, m)": 512 + scratch // 2}, "could overlap A"),
            ({"workspace": good["C"], "beta": 0.0}, ""),
        ]
        self.hold_to(launchers, [(good | change, reason) for change, reason in cases])

    def test_dense_tensors_have_no_gaps(self) -> None:
        types = {"X": "e2m1", "Y": "f16", "Z": "f32", "s": "f32"}
        launchers = self.launchers("dense", "Z[a,b,c] = X[a,b,c] + s * Y[b,c]", DENSE, **types)
        good = launchers.call({"a": 2, "b": 3, "c": 5})
        self.assertEqual((good["stride(X, a)"], good["stride(X, b)"]), (18, 6))
        gap = " is not contiguous, but [assume] promises dense"
        cases: list[tuple[Call, str]] = [
            ({}, ""),
            ({"stride(X, a)": 20}, "X" + gap),
            ({"stride(X, a)": 24, "stride(X, b)": 8}, "X" + gap),
            ({"stride(Y, b)": 0}, "Y" + gap),
            ({"stride(Z, a)": 5, "stride(Z, b)": 10}, "Z" + gap),
            ({"stride(Y, b)": 0, "s": 0.0}, ""),
            ({"a": 1, "stride(X, a)": 0, "stride(Z, a)": 99}, ""),
            ({"b": 1, "stride(X, a)": 6, "stride(Z, a)": 5, "stride(Z, b)": 99}, ""),
            ({"b": 1, "stride(X, a)": 6}, "Z" + gap),
            ({"c": 0}, ""),
        ]
        self.hold_to(launchers, [(good | change, reason) for change, reason in cases])
        launchers.path.write_text(launchers.path.read_text().replace("dense = true", "dense = 1"))
        with self.assertRaisesRegex(wavesmith.FileError, "assume.dense must be true or false"):
            wavesmith.Kernel(launchers.path)
