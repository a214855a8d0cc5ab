#!/usr/bin/env python3
"""Writes docs/reference from the SDK's headers, which clang-format has laid out."""

import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "sdk/include/wavesmith"
UNPROMISED = ("draft/", "device/extents.hpp", "device/memory.hpp", "device/timing.hpp")
NOTICE = "<!-- Written by `./dev reference` from the headers. -->\n"

_TOKEN = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|.""", re.DOTALL)
_RECORD = re.compile(r"^\s*(template <.*>\s*)?(struct|class) ", re.DOTALL)
_COMMENT = re.compile(r"^\s*//.*\n", re.MULTILINE)


def _end_of_braces(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    raise ValueError(f"a brace is not closed: {text[start : start + 80]}")


def _split_first(text: str) -> tuple[str, str | None, str]:
    """The first declaration's head, its body if it has one, and the text after it."""
    depth = 0
    for token in _TOKEN.finditer(text):
        at, sign = token.start(), token[0]
        if depth == 0 and sign == ";":
            return text[: at + 1], None, text[at + 1 :]
        if depth == 0 and sign == "{" and text[at - 1] == " " and text[at - 2] != "=":
            end = _end_of_braces(text, at)
            return text[: at - 1], text[at + 1 : end - 1], text[end:].removeprefix(";")
        depth += {"(": 1, "{": 1, ")": -1, "}": -1}.get(sign, 0)
    return "", None, ""


def _is_internal(code: str) -> bool:
    """Also what is defined outside its class, which lists it."""
    return "namespace detail" in code or bool(re.search(r"^inline .*\b[A-Z]\w*::\w+\(", code))


def _declarations(text: str) -> Iterator[str]:
    """Without bodies, long initialisers and private members."""
    is_private = False
    while text.strip():
        head, body, text = _split_first(text)
        remark = re.match(r" +//.*", text)
        text = text[remark.end() :] if remark else text
        for label in re.findall(r"^ *(public|protected|private):", head, re.MULTILINE):
            is_private = label != "public"
        head = re.sub(r"^ *(public|protected|private):\n", "", head, flags=re.MULTILINE)
        code = _COMMENT.sub("", head).strip()
        if is_private or not code or _is_internal(code):
            continue
        if body is not None and code.startswith("namespace"):
            yield from _declarations(body)
            continue
        if body is not None and _RECORD.match(code):
            head += " {" + "".join(_declarations(body)) + "\n};"
        elif body is not None and code.startswith("enum"):
            head += " {" + body + "};"
        elif body is not None:
            head = re.split(r"(?<=\))\s+: ", head)[0] + ";"
        elif code.count("\n") > 1:
            head = re.sub(r"(constexpr [^=]+)=.*", r"\1= ...;", head, flags=re.DOTALL)
        yield re.sub(r"\binline ", "", head) + (remark[0] if remark else "")


def _macros(text: str) -> str:
    gone = re.findall(r"^#undef (\w+)", text, re.MULTILINE)
    found = re.findall(r"^((?:///.*\n)*#define (\w+)(?:\(.*?\))?)", text, re.MULTILINE)
    return "".join(f"\n{line}" for line, name in found if name not in gone)


def _cpp_section(name: str, text: str) -> str:
    opening, _, rest = text.partition("#pragma once\n")
    # Each use of this macro declares a function for two expressions, or for one and a number.
    rest = re.sub(r"^WAVESMITH_BINARY\((\S+), \w+\)", r"Expr \1(Expr, Expr);", rest, flags=re.M)
    code = re.sub(r"^#(.*\\\n)*.*\n", "", rest, flags=re.MULTILINE)
    declared = ("".join(_declarations(code)) + "\n" + _macros(rest)).strip()
    return f"## {name}\n\n```cpp\n{opening}\n{declared}\n```\n"


def _c_section(name: str, text: str) -> str:
    guards = r"^#(ifndef WAVESMITH|define WAVESMITH|include).*\n|^#endif\n\Z"
    code = re.sub(r"\n{3,}", "\n\n", re.sub(guards, "", text, flags=re.MULTILINE))
    return f"## {name}\n\n```c\n{code.strip()}\n```\n"


def _headers(pattern: str) -> Iterator[tuple[str, str]]:
    for file in sorted(HEADERS.rglob(pattern)):
        if not (name := str(file.relative_to(HEADERS))).startswith(UNPROMISED):
            yield name, file.read_text()


def _properties() -> str:
    text = re.sub(r'"\s+"', "", (HEADERS / "properties.hpp").read_text())
    rows = re.findall(r'\{"(\w+)",\s+"(.*?)"\}', text)
    return "| Property | Means |\n|---|---|\n" + "".join(f"| `{a}` | {b} |\n" for a, b in rows)


def pages() -> dict[str, str]:
    parts = {
        "c.md": ["# The C headers\n", *(_c_section(*one) for one in _headers("*.h"))],
        "cpp.md": [
            "# The C++ headers\n\nNames are in `wavesmith`; those of `machine.hpp` in "
            "`wavesmith::machine`, of `testing.hpp` in\n`wavesmith::testing`, and of `device.hpp` "
            "and `device/` in `wavesmith::device`.\n",
            *(_cpp_section(*one) for one in _headers("*.hpp")),
        ],
        "properties.md": [
            "# Properties\n\nThese stand in [contracts](../pipelines.md#contracts), and are in the "
            "order in which the default pipeline\nestablishes them. `wavesmith plugins NAME` shows "
            "a plugin's contract.\n",
            _properties(),
        ],
    }
    return {name: "\n".join([NOTICE, *sections]) for name, sections in parts.items()}


if __name__ == "__main__":
    for page, content in pages().items():
        (ROOT / "docs/reference" / page).write_text(content)
