"""Today's C headers differ from each release's only by appending."""

import shutil
import tempfile
import unittest
from pathlib import Path

from header_facts import broken, facts_of
from support import HERE, RELEASE

Edit = tuple[str, str, str]

# Each edit of a header, and the fact that must be reported. They share one copy, so no two may
# break the same fact.
BREAKING: list[tuple[Edit, str]] = [
    (("types.h", "min;\n  int64_t max;", "max;\n  int64_t min;"), "ws_facts.min"),
    (("types.h", "int64_t first;", "uint64_t first;"), "ws_effect.first"),
    (("types.h", "uint32_t distance;", "uint32_t iterations;"), "ws_dependence.distance"),
    (("types.h", "typedef uint32_t ws_time;", "typedef int32_t ws_time;"), "the type ws_time"),
    (("types.h", "  WS_I32,", "  WS_I16,\n  WS_I32,"), "WS_I32"),
    (("types.h", ", WS_INSIDE }", " }"), "WS_INSIDE"),
    (("types.h", "struct_size >=", "struct_size >"), "WS_HAS(type,pointer,field) from types.h"),
    # Neither moves a field or changes a size: they go into padding.
    (
        ("types.h", "ws_branch branch;", "ws_branch branch; int more;"),
        "the number of fields of ws_region",
    ),
    (
        ("runner.h", "uint32_t parameter_count;", "uint32_t parameter_count, more;"),
        "ws_binding.parameters",
    ),
    (("runner.h", "uint64_t bytes;", "uint64_t bytes, more;"), "sizeof(ws_allocation)"),
    (
        ("runner.h", "struct ws_tensor {", "struct __attribute__((packed)) ws_tensor {"),
        "offsetof(ws_tensor, outer_sizes)",
    ),
    (("api.h", "WS_REFUSED = 2", "WS_REFUSED = 1"), "WS_REFUSED"),
    (
        ("api.h", "(*op_erase)(ws_context*, ws_op)", "(*op_erase)(ws_context*, ws_op, int)"),
        "ws_api.op_erase",
    ),
    (("api.h", "  ws_effects (*op_effects)(ws_context*, ws_op);", ""), "ws_api.op_effects"),
    (("plugin.h", "WS_ABI_VERSION 1", "WS_ABI_VERSION 2"), "WS_ABI_VERSION from plugin.h"),
    (("plugin.h", "} ws_plugin;", "int more; } ws_plugin;"), "WS_PLUGIN_SIZE"),
    (("plugin.h", '#include "runner.h"', "struct ws_run;"), "WAVESMITH_C_RUNNER_H from plugin.h"),
    (("compile.h", "parameters, size_t count", "parameters, int count"), "ws_prepare_call()"),
    (
        (
            "compile.h",
            '__attribute__((visibility("default"))) void ws_free_call',
            'extern "C++" void ws_free_call',
        ),
        "ws_free_call()",
    ),
]

HARMLESS: list[Edit] = [
    ("api.h", "/* The mapper. */", "/* Other words, and\n * another line. */"),
    ("api.h", "const char* message);", "const char *text);"),
    ("api.h", "} ws_api;", "void (*more)(ws_context*); } ws_api;"),
    ("types.h", "  WS_WITHIN\n", "  WS_WITHIN,\n  WS_MORE\n"),
    ("types.h", "#endif", "typedef struct ws_more { int a; } ws_more;\n#define WS_MOST 3\n#endif"),
    ("runner.h", "} ws_run;", "uint32_t more; } ws_run;"),
    ("plugin.h", "} ws_plugin;", "void (*more)(void); } ws_plugin;"),
    ("plugin.h", "offsetof(ws_plugin, assemble)", "offsetof(ws_plugin, more)"),
    ("compile.h", "/* Each takes null.", "void ws_do_more(void);\n/* Each takes null."),
]


def headers_of(release: Path) -> list[str]:
    return sorted(file.name for file in release.glob("include/wavesmith/c/*.h"))


class Headers(unittest.TestCase):
    def test_todays_headers_keep_every_fact_of_every_release(self) -> None:
        for release in HERE.glob("release-*"):
            old = facts_of(release / "include", headers_of(release))
            new = facts_of(HERE.parent.parent / "sdk/include", headers_of(release))
            self.assertEqual(broken(old, new), [], release.name)

    def broken_by(self, edits: list[Edit]) -> list[str]:
        copy = Path(self.enterContext(tempfile.TemporaryDirectory())) / "include"
        shutil.copytree(RELEASE / "include", copy)
        for name, old, new in edits:
            file = copy / "wavesmith/c" / name
            self.assertIn(old, file.read_text())
            file.write_text(file.read_text().replace(old, new, 1))
        headers = headers_of(RELEASE)
        return broken(facts_of(RELEASE / "include", headers), facts_of(copy, headers))

    def test_each_kind_of_change_is_reported(self) -> None:
        reports = self.broken_by([edit for edit, _ in BREAKING])
        for edit, fact in BREAKING:
            self.assertTrue(any(line.startswith(fact + " ") for line in reports), edit)

    def test_appending_and_rewording_are_not(self) -> None:
        self.assertEqual(self.broken_by(HARMLESS), [])
