"""A release's command lines still work, and what it offered and printed is still there.

Run as a program, this prints what no release lists yet, for a new one's interface.txt.
"""

import json
import os
import shlex
import tomllib
import unittest
from collections.abc import Iterator
from pathlib import Path

from support import HERE, PLUGINS, RELEASE, RELU_UPGRADE, Suite

# The keys of these depend on the kernel, its code or the pipeline.
OPEN_TABLES = {"idle", "options", "scalars", "sizes", "strides"}
KINDS = {bool: "a truth", int: "a number", float: "a number", str: "a string", list: "a list"}


def keys_in(path: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key not in OPEN_TABLES or isinstance(item, list):
                yield from keys_in(f"{path}.{key}", item)
    elif value is not None:
        yield f"{path} is {KINDS[type(value)]}"
        for item in value if isinstance(value, list) else []:
            yield from keys_in(f"{path}[]", item)


def all_frozen() -> set[str]:
    """Each release lists what it added."""
    files = HERE.glob("release-*/interface.txt")
    return {line for file in files for line in file.read_text().splitlines()}


class Interface(Suite):
    def printed(self) -> Iterator[str]:
        self.edit("split.toml", *RELU_UPGRADE)
        for line in (RELEASE / "commands.txt").read_text().splitlines():
            if words := shlex.split(line, comments=True):
                output = self.output(*words)
                if "--json" in words:
                    yield from keys_in(f"{words[0]} --json: ", json.loads(output))
        yield from keys_in("any --json: ", self.report("run", "absent.toml", status=2))
        self.edit("split.toml", '"ptr", value = "A"', '"ptr", value = "A - 4096"')
        stray = self.report("run", "split.toml", "--size", "m=16,n=16,k=64", status=1)
        yield from keys_in("run --json: ", stray)
        failing = ("opt", "scale_early.graph", "--pass", "EveryCall", "--set", "EveryCall.whole=1")
        yield from keys_in("any --json: ", self.report(*failing, *PLUGINS, status=3))

    def offered(self) -> Iterator[str]:
        for plugin in self.report("plugins")["plugins"]:
            name = plugin["name"]
            yield f"plugin {name} is a {plugin['role']}"
            yield from (f"plugin {name} establishes {word}" for word in plugin["establishes"])
            yield from (f"option {name}.{o['name']} takes {o['type']}" for o in plugin["options"])
        configs = Path(os.environ["WAVESMITH"]).parent.parent / "share/wavesmith"
        yield from (f"file {file.relative_to(configs)}" for file in configs.glob("*/*.toml"))
        # A plugin holds its own copy of the code that reads these.
        for file in configs.glob("targets/*.toml"):
            yield from keys_in(f"target {file.stem}: ", tomllib.loads(file.read_text()))

    def today(self) -> set[str]:
        return {*self.printed(), *self.offered()}

    @unittest.skipUnless(Path(os.environ["LD_LIBRARY_PATH"]).is_dir(), "the mock needs HIP")
    def test_nothing_is_gone(self) -> None:
        frozen = all_frozen()
        self.assertGreater(len(frozen), 100)
        self.assertEqual(sorted(frozen - self.today()), [])


if __name__ == "__main__":
    suite = Interface()
    suite.setUp()
    lines = sorted(suite.today())
    typed = {line.partition(" is ")[0] for line in lines if " is " in line}
    print("\n".join(line for line in lines if line not in typed | all_frozen()))
    suite.doCleanups()
