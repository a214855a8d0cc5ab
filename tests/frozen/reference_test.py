"""docs/reference is what the headers give today, and has every name that they promise."""

import re
import runpy
import unittest

from sdk_facts import ROOT, SDK, own_facts

PAGES = runpy.run_path(str(ROOT / "sdk/reference.py"))["pages"]()


class Reference(unittest.TestCase):
    def test_it_is_up_to_date(self) -> None:
        for name, text in PAGES.items():
            stored = (ROOT / "docs/reference" / name).read_text()
            self.assertEqual(stored, text, "run ./dev reference")

    def test_it_has_each_name_that_the_compiler_sees(self) -> None:
        sections = dict(part.split("\n", 1) for part in PAGES["cpp.md"].split("\n## ")[1:])
        facts = own_facts(SDK)
        self.assertEqual(set(sections), set(facts))
        for header, lines in facts.items():
            words = set(re.findall(r"\w+", sections[header]))
            for line in lines:
                name = re.findall(r"\w+", re.split(r"\(|, field| = | is a ", line)[0])[-1]
                is_protected = line.startswith("auto Handle::call")
                if not line.startswith("includes ") and "operator" not in line and not is_protected:
                    self.assertIn(name, words, f"{header}: {line}")

    def test_it_explains_each_property_of_a_shipped_contract(self) -> None:
        named = set()
        for file in (ROOT / "plugins").glob("*/*/*.cpp"):
            text = re.sub(r'"\s+"', "", file.read_text())
            for words in re.findall(
                r'\.(?:needs|excludes|establishes|invalidates) = "(.*?)"', text
            ):
                named.update(words.split())
        self.assertEqual(named, set(re.findall(r"^\| `(\w+)`", PAGES["properties.md"], re.M)))
