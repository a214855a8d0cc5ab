"""What a plugin's source can come to rely on in the C++ layer, as the compiler sees it.

A fact is a line "HEADER: DECLARATION". Run as a program, this prints those that no release
lists yet, for a new one's sdk.txt.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from header_facts import Node, compiler

ROOT = Path(__file__).resolve().parent.parent.parent
SDK = ROOT / "sdk/include"
# The docs do not show these, so they may change.
UNPROMISED = ("draft/", "device/extents.hpp", "device/memory.hpp", "device/timing.hpp")
FUNCTIONS = {"FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXConversionDecl"}
TEMPLATES = {"FunctionTemplateDecl", "ClassTemplateDecl", "VarTemplateDecl"}


def children(node: Node, *kinds: str) -> list[Node]:
    return [child for child in node.get("inner", []) if child.get("kind") in kinds]


def type_of(node: Node) -> str:
    return str(node["type"]["qualType"]).replace("wavesmith::", "")


def calls(name: str, function: Node) -> Iterator[str]:
    """One for each number of arguments, so that a new parameter with a default breaks nothing."""
    parameters = children(function, "ParmVarDecl")
    types = [type_of(parameter) for parameter in parameters]
    before, _, after = type_of(function).rpartition(f"({', '.join(types)})")
    static = "static " if function.get("storageClass") == "static" else ""
    for count in range(sum("init" not in parameter for parameter in parameters), len(types) + 1):
        yield f"{static}{before}{name}({', '.join(types[:count])}){after}"


def record(name: str, node: Node) -> Iterator[str]:
    yield f"type {name}"
    for base in node.get("bases", []):
        if base["access"] == "public":
            yield f"type {name} is a {type_of(base)}"
    access = "private" if node["tagUsed"] == "class" else "public"
    position = 0  # Braces fill the fields in order.
    for member in node.get("inner", []):
        if member["kind"] == "AccessSpecDecl":
            access = member["access"]
        elif access != "private" and member["kind"] == "FieldDecl":
            yield f"{type_of(member)} {name}::{member['name']}, field {position}"
            position += 1
        elif access != "private":
            yield from declared(f"{name}::", member)


def declared(scope: str, node: Node) -> Iterator[str]:
    kind, name = node["kind"], scope + node.get("name", "")
    # What is defined outside its class was listed with the class.
    if node.get("isImplicit") or "parentDeclContextId" in node or name.endswith("detail"):
        return
    if kind == "NamespaceDecl":
        for member in node.get("inner", []):
            yield from declared(f"{name}::", member)
    elif kind in TEMPLATES:
        yield from declared(scope, children(node, *FUNCTIONS, "CXXRecordDecl", "VarDecl")[0])
    elif kind == "CXXRecordDecl" and node.get("completeDefinition"):
        yield from record(name, node)
    elif kind in FUNCTIONS and not node.get("explicitlyDeleted"):
        yield from calls(name, node)
    elif kind == "EnumDecl":
        yield from (f"{name}::{item['name']}" for item in children(node, "EnumConstantDecl"))
    elif kind == "TypeAliasDecl":
        yield f"type {name} = {type_of(node)}"
    elif kind == "VarDecl":
        yield f"constant {name}"  # not its type, since a table may grow


def namespaces(include: Path, headers: list[str]) -> Iterator[Node]:
    source = "".join(f"#include <wavesmith/{header}>\n" for header in headers)
    options = ("-ast-dump=json", "-ast-dump-filter=wavesmith", "-skip-function-bodies")
    flags = [word for option in options for word in ("-Xclang", option)]
    dumps = compiler(include, source, "-xc++", "-std=c++20", "-fsyntax-only", "-w", *flags)
    for dump in re.split(r"^(?=\{)", dumps, flags=re.MULTILINE)[1:]:
        if (node := json.loads(dump))["kind"] == "NamespaceDecl":
            yield node


def own_facts(include: Path) -> dict[str, set[str]]:
    """What each promised header holds itself."""
    folder = include / "wavesmith"
    facts: dict[str, set[str]] = {}
    for file in sorted(folder.rglob("*.hpp")):
        if str(file.relative_to(folder)).startswith(UNPROMISED):
            continue
        text = file.read_text()
        macros = set(re.findall(r"^#define (\w+)", text, re.MULTILINE))
        macros -= set(re.findall(r"^#undef (\w+)", text, re.MULTILINE))
        included = re.findall(r"^#include <wavesmith/(.+)>", text, re.MULTILINE)
        included = [name for name in included if not name.startswith(UNPROMISED)]
        lines = {f"macro {name}" for name in macros} | {f"includes {name}" for name in included}
        facts[str(file.relative_to(folder))] = lines
    for node in namespaces(include, list(facts)):
        header = str(Path(node["loc"]["file"]).relative_to(folder))
        if header in facts:
            facts[header] |= {line.replace("wavesmith::", "") for line in declared("", node)}
    return facts


def listed(facts: dict[str, set[str]]) -> list[str]:
    return [f"{header}: {line}" for header, lines in facts.items() for line in sorted(lines)]


def offered_by(header: str, facts: dict[str, set[str]]) -> set[str]:
    """With what it includes, so that a declaration may move to such a header."""
    lines = facts.get(header, set())
    included = [line.removeprefix("includes ") for line in lines if line.startswith("includes ")]
    return lines.union(*(offered_by(name, facts) for name in included))


def gone(frozen: list[str], include: Path) -> list[str]:
    facts = own_facts(include)
    offered = {header: offered_by(header, facts) for header in facts}
    parts = (line.partition(": ") for line in frozen)
    return [f"{header}: {fact}" for header, _, fact in parts if fact not in offered.get(header, ())]


def all_frozen() -> list[str]:
    """Each release lists what it added."""
    files = sorted(ROOT.glob("tests/frozen/release-*/sdk.txt"))
    return [line for file in files for line in file.read_text().splitlines()]


if __name__ == "__main__":
    known = set(all_frozen())
    print("\n".join(line for line in listed(own_facts(SDK)) if line not in known))
