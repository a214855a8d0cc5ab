"""The layers of docs/architecture.md, and what crosses them. Paths start at the tree's root."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

Use = tuple[Path, Path]

# The first that matches. Each plugin is a layer of its own.
LAYERS = [
    ("harness", r"host/harness/"),
    ("test support", r"sdk/testing/|sdk/include/.*/testing\.hpp"),
    ("test support", r"plugins/passes/test_support\.hpp|plugins/machine/tests\b"),
    (None, r"plugins/\w+/\w+|\w+"),
]
# Besides itself and the SDK. The harness is the real loader, packaged for plugins' suites.
MAY_USE = {
    "host": {"core"},
    "harness": {"core", "host", "test support"},
    "test support": {"harness"},
}
PRODUCT = ("sdk", "core", "host", "plugins")

_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)
_TEST = re.compile(r"_test\.cpp$|test_support\.hpp$|/tests?/")
_LITERAL_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'\\?.')|//[^\n]*|/\*.*?\*/""", re.DOTALL)


def layer_of(path: Path) -> str:
    for name, pattern in LAYERS:
        if match := re.match(pattern, str(path)):
            return name or match[0]
    return "the whole tree"


def sources(root: Path, folders: Iterable[str]) -> Iterator[Path]:
    for folder in folders:
        for file in sorted((root / folder).rglob("*")):
            if file.suffix in (".c", ".h", ".cpp", ".hpp", ".def"):
                yield file


def includes(root: Path) -> Iterator[Use]:
    """Any other include folder shows among a target's uses."""
    for file in sources(root, PRODUCT):
        for name in _INCLUDE.findall(file.read_text()):
            places = [folder / name for folder in (file.parent, root / "sdk/include", root)]
            found = next((place.resolve() for place in places if place.is_file()), None)
            if found and found.is_relative_to(root):
                yield file.relative_to(root), found.relative_to(root)


def crossings(uses: Iterable[Use]) -> list[str]:
    found = []
    for user, used in uses:
        layer = layer_of(user)
        allowed = {layer, "sdk", *MAY_USE.get(layer, ())}
        if _TEST.search(str(user)):
            allowed.add("test support")
        if layer in ("core", "host"):  # They spell their includes from the root.
            allowed.add("the whole tree")
        if layer_of(used) not in allowed:
            found.append(f"{user} uses {used}")
    return found


def shipped_names(root: Path) -> set[str]:
    names = {file.stem for file in root.glob("configs/targets/*.toml")}
    for file in root.glob("plugins/*/*/CMakeLists.txt"):
        names.update(re.findall(r"wavesmith_add_plugin\((\w+)", file.read_text()))
    return names - {"interpreter"}  # also the key of defaults.toml that says which plugin it is


def mentions(root: Path) -> list[str]:
    """Of plugins and targets in core and host. Comments may give them as examples."""
    names = shipped_names(root)
    found = []
    for file in sources(root, ("core", "host")):
        code = _LITERAL_OR_COMMENT.sub(lambda match: match[1] or "", file.read_text())
        for name in sorted(names.intersection(re.findall(r"\w+", code))):
            found.append(f"{file.relative_to(root)} names {name}")
    return found
