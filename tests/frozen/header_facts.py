"""What a program can come to rely on in the C headers, as the compiler sees it."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]
Facts = dict[str, object]


def compiler(include: Path, source: str, *flags: str) -> str:
    command = [os.environ["CLANG"], f"-I{include}", *flags, "-"]
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def including(headers: list[str]) -> str:
    return "".join(f"#include <wavesmith/c/{header}>\n" for header in headers)


def below(node: Node, kind: str) -> Iterator[Node]:
    for child in node.get("inner", []):
        if child.get("kind") == kind:
            yield child
        yield from below(child, kind)


def syntax_tree(include: Path, source: str) -> Node:
    """As C++, which also shows whether a function has C linkage."""
    return dict(
        json.loads(compiler(include, source, "-xc++", "-fsyntax-only", "-Xclang", "-ast-dump=json"))
    )


def ours(tree: Node, kind: str) -> list[Node]:
    return [node for node in below(tree, kind) if node.get("name", "").lower().startswith("ws_")]


def constants(include: Path, source: str, expressions: list[str]) -> Facts:
    items = "".join(f"probe{i} = {text},\n" for i, text in enumerate(expressions))
    probes = list(below(syntax_tree(include, f"{source}enum {{{items}}};"), "EnumDecl"))[-1]
    values = [int(node["value"]) for node in below(probes, "ConstantExpr")]
    return dict(zip(expressions, values, strict=True))


def declarations(include: Path, source: str) -> Facts:
    tree = syntax_tree(include, source)
    facts: Facts = {}
    for node in ours(tree, "TypedefDecl"):
        facts[f"the type {node['name']}"] = node["type"]["qualType"]
    for node in ours(tree, "FunctionDecl"):
        visibility = [attribute["visibility"] for attribute in below(node, "VisibilityAttr")]
        facts[f"{node['name']}()"] = (node["type"]["qualType"], node["mangledName"], visibility)
    expressions = [node["name"] for node in ours(tree, "EnumConstantDecl")]
    for record in ours(tree, "CXXRecordDecl"):
        name, fields = record["name"], list(below(record, "FieldDecl"))
        if not fields:
            continue
        for position, field in enumerate(fields):
            facts[f"{name}.{field['name']}"] = (position, field["type"]["qualType"])
            expressions.append(f"offsetof({name}, {field['name']})")
        expressions.append(f"alignof({name})")
        if not any(field["name"] == "struct_size" for field in fields):
            facts[f"the number of fields of {name}"] = len(fields)
            expressions.append(f"sizeof({name})")
        if name == "ws_plugin":
            last = fields[-1]["name"]
            end = f"offsetof(ws_plugin, {last}) + sizeof(ws_plugin::{last})"
            past_end = f"WS_PLUGIN_SIZE - ({end})"
    facts |= constants(include, source, [*expressions, past_end])
    facts["WS_PLUGIN_SIZE past the last field"] = facts.pop(past_end)
    return facts


def macros(include: Path, headers: list[str], language: str) -> Facts:
    lines = compiler(include, including(headers), f"-x{language}", "-E", "-dM").splitlines()
    definitions = [line.split(" ", 2)[1:] for line in lines]
    return {
        f"{name} from {' '.join(headers)} in {language}": "".join("".join(body).split())
        for name, *body in definitions
        # WS_PLUGIN_SIZE moves as the descriptor grows, so it is held to its value instead.
        if name.startswith(("WS_", "WAVESMITH_")) and name != "WS_PLUGIN_SIZE"
    }


def facts_of(include: Path, headers: list[str]) -> Facts:
    facts = declarations(include, including(headers)) | macros(include, headers, "c++")
    for header in headers:  # The guards that each one defines show what it includes.
        facts |= macros(include, [header], "c")
    return facts


def broken(old: Facts, new: Facts) -> list[str]:
    return [
        f"{key} was {value}, and is {new.get(key, 'gone')}"
        for key, value in old.items()
        if new.get(key) != value
    ]
