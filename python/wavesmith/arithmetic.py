"""What each operation of a launch expression computes, as the SDK's arithmetic.hpp defines it."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

Operation = Callable[..., Any]

BITS = {
    **{"bool": 1, "i64": 64, "i32": 32, "i8": 8, "f64": 64, "f32": 32, "f16": 16, "bf16": 16},
    **{"e4m3": 8, "e5m2": 8, "e4m3fnuz": 8, "e5m2fnuz": 8, "e2m1": 4, "e8m0": 8},
    **{"u8": 8, "i4": 4, "u4": 4, "e2m3": 6, "e3m2": 6, "tf32": 32},
}
INTEGER_RANGES = {
    **{f"i{bits}": (-(1 << bits - 1), (1 << bits - 1) - 1) for bits in (64, 32, 8, 4)},
    **{f"u{bits}": (0, (1 << bits) - 1) for bits in (8, 4)},
}


def group_size(type_: str, size: int = 1) -> int:
    """The fewest elements that fill a multiple of `size` bytes. A row takes whole groups."""
    return size * 8 // math.gcd(size * 8, BITS[type_])


def is_float(type_: str) -> bool:
    return type_ != "bool" and type_ not in INTEGER_RANGES


class Format(NamedTuple):
    fraction_bits: int
    least_exponent: int
    largest: float
    saturates: bool = True
    has_negative_zero: bool = True
    nan: float = math.nan


FORMATS = {
    "f32": Format(23, -126, (2 - 2**-23) * 2**127, saturates=False),
    "f16": Format(10, -14, 65504.0, saturates=False),
    "bf16": Format(7, -126, (2 - 2**-7) * 2**127, saturates=False),
    "e4m3": Format(3, -6, 448.0),
    "e5m2": Format(2, -14, 57344.0),
    "e4m3fnuz": Format(3, -7, 240.0, has_negative_zero=False),
    "e5m2fnuz": Format(2, -15, 57344.0, has_negative_zero=False),
    "e2m1": Format(1, 0, 6.0, nan=0.0),
    "e2m3": Format(3, 0, 7.5, nan=0.0),
    "e3m2": Format(2, -2, 28.0, nan=0.0),
    "tf32": Format(10, -126, (2 - 2**-10) * 2**127, saturates=False),
}


def _to_float(form: Format, value: float) -> float:
    fraction_bits, least_exponent, largest, saturates, has_negative_zero, nan = form
    if math.isnan(value):
        return nan
    size = min(abs(value), 2 * largest)
    step = max(math.frexp(size)[1] - 1, least_exponent) - fraction_bits
    size = math.ldexp(round(math.ldexp(size, -step)), step)
    if size > largest:
        size = largest if saturates else math.inf
    return math.copysign(size, value) if size or has_negative_zero else 0.0


def _to_e8m0(value: float) -> float:
    if math.isnan(value):
        return value
    fraction, exponent = math.frexp(min(max(value, 2.0**-127), 2.0**127))
    # A tie goes to the even code, and the code of 2^e is e + 127.
    rounds_up = fraction > 0.75 or (fraction == 0.75 and exponent % 2 == 1)
    return math.ldexp(1.0, exponent - 1 + rounds_up)


def _to_integer(least: float, most: float, value: float) -> int:
    return 0 if math.isnan(value) else round(min(max(value, least), most))


def rounding(type_: str) -> Operation:
    """Takes a float to the nearest number of that type. Integers and 8-bit floats saturate."""
    if type_ in FORMATS:
        return partial(_to_float, FORMATS[type_])
    if type_ in INTEGER_RANGES:
        return partial(_to_integer, *INTEGER_RANGES[type_])
    others: dict[str, Operation] = {"bool": bool, "f64": float, "e8m0": _to_e8m0}
    return others[type_]


def conversion(to: str, source: str) -> Operation:
    if to == "i64" and not is_float(source):
        return int
    rounded = rounding(to)
    return lambda value: rounded(float(value))


def _divide(a: float, b: float) -> float:
    return a / b if b != 0 else a * math.copysign(math.inf, b)


def _total(function: Operation) -> Operation:
    """Python raises an error where C gives an infinity or a NaN."""

    def guarded(a: float) -> float:
        try:
            return float(function(a))
        except OverflowError:
            return math.inf
        except ValueError:
            return -math.inf if a == 0 else math.nan

    return guarded


_sqrt, _exp2 = _total(math.sqrt), _total(math.exp2)


def _to_whole(function: Operation, a: float) -> float:
    return math.copysign(function(a), a) if math.isfinite(a) else a


def _power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and b % 1 != 0:
            return math.nan
        return math.copysign(math.inf, a) if b % 2 == 1 else math.inf


def _flushed(a: float) -> float:
    return math.copysign(0.0, a) if abs(a) < 2.0**-126 else a


def _fused(is_narrowed: bool, a: float, b: float, c: float) -> float:
    """A result that is then narrowed rounds to odd, so that the two roundings act as one."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    if exact == 0:
        return a * b + c
    try:
        near = float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf
    if is_narrowed and near != exact and near / math.ulp(near) % 2 == 0:
        return math.nextafter(near, math.inf if exact > near else -math.inf)
    return near


_NUMBERS: dict[str, Operation] = {
    "negate": operator.neg,
    "abs": abs,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_BITWISE: dict[str, Operation] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_INTEGERS: dict[str, Operation] = {
    **_NUMBERS,
    **_BITWISE,
    "/": lambda a, b: a // b if b else 0,
    "%": lambda a, b: a % b if b else 0,
    "ceil_div": lambda a, b: -(-a // b) if b else 0,
    "scale": operator.mul,
    "min": min,
    "max": max,
    "<<": lambda a, b: a << (b & 63),
    ">>": lambda a, b: a >> (b & 63),
}
_INDICES: dict[str, Operation] = {
    **_INTEGERS,
    "bit_width": lambda a: max(a, 0).bit_length(),
    "mul_high": lambda a, b: (a & 0xFFFFFFFF) * (b & 0xFFFFFFFF) >> 32,
    "within": lambda a, _least, _most: a,
}
_FUNCTIONS: dict[str, Operation] = {
    "sqrt": _sqrt,
    "rsqrt": lambda a: _divide(1, _sqrt(a)),
    "exp": _total(math.exp),
    "exp2": _exp2,
    "log": _total(math.log),
    "log2": _total(math.log2),
    "sin": _total(math.sin),
    "cos": _total(math.cos),
    "tanh": math.tanh,
    "erf": math.erf,
    "floor": partial(_to_whole, math.floor),
    "round": partial(_to_whole, round),
    "quick_rcp": lambda a: _flushed(_divide(1, _flushed(a))),
    "quick_rsqrt": lambda a: _divide(1, _sqrt(_flushed(a))),
    "quick_exp2": lambda a: _flushed(_exp2(a)),
}
_REALS: dict[str, Operation] = {
    **_NUMBERS,
    **_FUNCTIONS,
    "/": _divide,
    "scale": lambda a, b: 0.0 if a == 0 else a * b,
    "min": lambda a, b: b if math.isnan(a) or b < a else a,
    "max": lambda a, b: b if math.isnan(a) or b > a else a,
    "min_nan": lambda a, b: b if math.isnan(b) or b < a else a,
    "max_nan": lambda a, b: b if math.isnan(b) or b > a else a,
    "pow": _power,
    "fma": partial(_fused, False),
}
_SINGLES: dict[str, Operation] = {**_REALS, "fma": partial(_fused, True)}
_BOOLS: dict[str, Operation] = {**_BITWISE, "!": operator.not_}
_BY_TYPE = {"i64": _INDICES, "i32": _INTEGERS, "f64": _REALS, "f32": _SINGLES, "bool": _BOOLS}
_COMPARISONS: dict[str, Operation] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}

ARITY = {
    **dict.fromkeys([*_INDICES, *_REALS, *_COMPARISONS], 2),
    **dict.fromkeys(["negate", "!", "abs", "bit_width", *_FUNCTIONS], 1),
    **dict.fromkeys(["select", "within", "fma"], 3),
}


def operation(name: str, type_: str) -> tuple[Operation, str] | None:
    """The function for operands of that type, and the type of its result."""
    if name == "select":
        return (lambda condition, yes, no: yes if condition else no), type_
    if name in _COMPARISONS and type_ in _BY_TYPE and type_ != "bool":
        return _COMPARISONS[name], "bool"
    exact = _BY_TYPE.get(type_, {}).get(name)
    if exact is None:
        return None
    if type_ == "f32":
        rounded = rounding(type_)
        return (lambda *operands: rounded(exact(*operands))), type_
    if type_ in INTEGER_RANGES:
        half = 2 ** (BITS[type_] - 1)
        mask = 2 * half - 1
        return (lambda *operands: ((exact(*operands) + half) & mask) - half), type_
    return exact, type_
