"""Today's C++ layer still declares all that each release promised."""

import re
import tempfile
import unittest
from pathlib import Path

from sdk_facts import ROOT, SDK, all_frozen, gone, listed, own_facts
from support import RELEASE

HEADER = """#pragma once
#include <wavesmith/other.hpp>
#define WAVESMITH_MACRO 1
namespace wavesmith {
namespace detail { int hidden(); }
enum class Colour { Red, Green };
using Count = long;
inline constexpr int table[] = {1};
struct Base {};
struct Pair : Base { int first; int second; };
class Box {
public:
  int size(int unit, bool exact = true) const;
  static Box empty();
private:
  int secret();
};
template <class Item> Item twice(Item item);
int moved();
}
"""

# Each edit of HEADER, and the one fact that it takes away.
BREAKING = [
    ("#include <wavesmith/other.hpp>", "", "includes other.hpp"),
    ("WAVESMITH_MACRO", "WAVESMITH_OTHER", "macro WAVESMITH_MACRO"),
    (", Green", "", "Colour::Green"),
    ("= long", "= short", "type Count = long"),
    ("table[]", "list[]", "constant table"),
    (" : Base", "", "type Pair is a Base"),
    ("int second;", "int between; int second;", "int Pair::second, field 1"),
    (" = true", "", "int Box::size(int) const"),
    ("static Box", "Box", "static Box Box::empty()"),
    ("Item item", "Item item, int", "Item twice(Item)"),
    ("int moved", "void moved", "int moved()"),
]

HARMLESS = [
    ("int hidden();", ""),
    ("int secret();", ""),
    ("{1}", "{1, 2}"),
    ("Red,", "Red, Blue,"),
    ("int second;", "int second; int third;"),
    ("int unit, bool exact = true", "int step, bool exact = true, int more = 0"),
    ("int moved();", ""),
]


class Sdk(unittest.TestCase):
    def setUp(self) -> None:
        self.include = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.include / "wavesmith").mkdir()

    def write(self, header: str, other: str = "") -> None:
        (self.include / "wavesmith/sample.hpp").write_text(header)
        (self.include / "wavesmith/other.hpp").write_text(f"#pragma once\n{other}")

    def gone_after(self, edit: tuple[str, str], other: str = "") -> list[str]:
        self.write(HEADER)
        frozen = listed(own_facts(self.include))
        self.assertIn(edit[0], HEADER)
        self.write(HEADER.replace(*edit), other)
        return gone(frozen, self.include)

    def test_todays_layer_keeps_the_promised_declarations_of_every_release(self) -> None:
        frozen = all_frozen()
        self.assertGreater(len(frozen), 100)
        self.assertEqual(gone(frozen, SDK), [])

    def test_each_header_that_the_docs_named_is_there_or_has_an_upgrade_step(self) -> None:
        steps = re.findall(r".*`<wavesmith/draft/NAME>`.*", (ROOT / "CHANGELOG.md").read_text())
        moved = re.findall(r"`([^`]+)`", "".join(steps))
        for header in (RELEASE / "headers.txt").read_text().split():
            folder = "wavesmith/draft" if header in moved else "wavesmith"
            self.assertTrue((SDK / folder / header).exists(), f"{folder}/{header}")

    def test_drafts_are_not_frozen(self) -> None:
        self.write(HEADER)
        before = own_facts(self.include)
        (self.include / "wavesmith/draft").mkdir()
        (self.include / "wavesmith/draft/helper.hpp").write_text("namespace wavesmith { int f(); }")
        self.write(HEADER, "#include <wavesmith/draft/helper.hpp>")
        self.assertEqual(own_facts(self.include), before)

    def test_each_kind_of_change_is_reported(self) -> None:
        for old, new, fact in BREAKING:
            self.assertEqual(self.gone_after((old, new)), [f"sample.hpp: {fact}"])

    def test_adding_moving_and_private_changes_are_not(self) -> None:
        for edit in HARMLESS:
            other = "namespace wavesmith { int moved(); }" if "moved" in edit[0] else ""
            self.assertEqual(self.gone_after(edit, other), [], edit)
