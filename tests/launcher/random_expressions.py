"""Random launch expressions of every operation and type, and values at their edges."""

import math
import random
import struct

SMALL_FLOATS = ["f16", "bf16", "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz", "e2m1", "e8m0",
                "e2m3", "e3m2", "tf32"]
LEAVES = {
    "i64": ["m", "n", "stride(X, m)", "X", "i64(j)", "i64(c)", "i64(x)"],
    "i32": ["j", "i32(c)", "i32(n)"],
    "f32": ["a", "f32(h)", "f32(m)"],
    "f64": ["x", "f64(a)", "f64(stride(X, m))"],
}
LITERALS = {
    "i64": ["0", "1", "-1", "3", "-7", "32", "63", "0x100000000", "-9223372036854775808"],
    "i32": ["i32(0)", "i32(-1)", "i32(5)", "i32(31)", "i32(-2147483648)"],
    "f32": ["f32(0.1)", "f32(-2)", 'f32("inf")'],
    "f64": ["0.0", "1e-3", "2.5", "1e300"],
}
NUMBER_FORMS = ["(A + B)", "(A - B)", "(A * B)", "(A / B)", "(A - A * B)", "(-A)", "abs(A)"]
NUMBER_FORMS += ["scale(A, B)", "select(?, A, B)"]
INTEGER_FORMS = [
    "min(A, B)",
    "max(A, B)",
    "(A % B)",
    "ceil_div(A, B)",
    "(A << B)",
    "(A >> B)",
    "(A & B | A ^ B)",
]
FORMS = {
    "i64": NUMBER_FORMS + INTEGER_FORMS + ["mul_high(A, B)", "bit_width(A)"],
    "i32": NUMBER_FORMS + INTEGER_FORMS,
    "f32": NUMBER_FORMS + ["sqrt(A)", "exp(A)", "tanh(A)", "erf(A)"],
}
FORMS["f32"] += [f"{name}(A)" for name in "floor round log log2 exp2 sin cos rsqrt".split()]
FORMS["f32"] += ["pow(A, B)", "fma(A, A, A)"]
# Which of +0 and -0 is the lesser is open, and adding 0 hides it.
FORMS["f32"] += ["(min(A, B) + 0)", "(max(A, B) + 0)"]
FORMS["f32"] += ["(min_nan(A, B) + 0)", "(max_nan(A, B) + 0)"]
FORMS["f64"] = FORMS["f32"].copy()
FORMS["f32"] += ["quick_rcp(A)", "quick_rsqrt(A)", "quick_exp2(A)"]


def expression(draw: random.Random, type_: str, depth: int) -> str:
    if depth == 0:
        return draw.choice(LEAVES[type_])
    if type_ == "bool":
        inner = draw.choice(list(LEAVES))
        left, right = (expression(draw, inner, depth - 1) for _ in range(2))
        test = f"{left} {draw.choice(['<', '<=', '>', '>=', '==', '!='])} {right}"
        return draw.choice([test, f"!({test})", f"{test} && m > n", f"j < 0 || {test}"])
    if draw.random() < 0.2:
        inner = expression(draw, draw.choice(list(LEAVES)), depth - 1)
        return f"{type_}({draw.choice([*SMALL_FLOATS, *LEAVES, 'i8', 'u4', 'bool'])}({inner}))"
    text = ""
    for letter in draw.choice(FORMS[type_]):
        if letter == "B" and draw.random() < 0.4:
            text += draw.choice(LITERALS[type_])
        elif letter in "AB":
            text += expression(draw, type_, draw.randrange(depth))
        else:
            text += expression(draw, "bool", depth) if letter == "?" and depth > 1 else letter
    return text.replace("?", "m < n")


def whole(draw: random.Random, bits: int) -> int:
    """Below 2^bits, and often next to a power of two."""
    power = 1 << draw.randint(0, bits)
    return min(draw.choice([power - 1, power, power + 1, draw.randrange(power)]), (1 << bits) - 1)


def real(draw: random.Random) -> float:
    """An f32, often on a tie between two numbers of a narrower type."""
    if draw.random() < 0.1:
        return draw.choice([0.0, -0.0, math.inf, -math.inf, math.nan, 65520.0, 464.0])
    exponent = draw.choice([draw.randint(-4, 4), draw.randint(-26, 18), draw.randint(-150, 126)])
    bits = draw.choice([1, 2, 3, 4, 8, 11, 23])
    value = draw.choice([1, -1]) * math.ldexp(1 + draw.randrange(1 << bits) / (1 << bits), exponent)
    return float(struct.unpack("f", struct.pack("f", value))[0])
