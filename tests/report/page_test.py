"""report.html in Chromium, against the results.jsonl of the same sweep."""

import json
import math
import re
import tempfile
import unittest
from pathlib import Path
from typing import Any

from browser import Browser
from experiments import GEMM, MARKUP, SINGLE, TROUBLED, sweep

TROUBLED_NAME = '<b>it\'s &lt; "odd".toml'


class PageTest(unittest.TestCase):
    folder: Path
    browser: Browser
    gemm: list[Any]
    troubled: list[Any]

    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.folder = Path(cls.enterClassContext(scratch))
        cls.browser = Browser(cls.folder / "profile")
        cls.addClassCleanup(cls.browser.close)
        cls.gemm = sweep(cls.folder / "gemm/tiles.toml", GEMM)
        cls.troubled = sweep(cls.folder / "troubled" / TROUBLED_NAME, TROUBLED, status=3)

    def open(self, name: str, query: str = "", **view: Any) -> Browser:
        self.browser.open((self.folder / name / "out/report.html").as_uri() + query, **view)
        return self.browser

    def tearDown(self) -> None:
        page = self.browser
        self.assertEqual(page.told("Runtime.exceptionThrown") + page.told("Log.entryAdded"), [])
        self.assertEqual(len(page.told("Network.requestWillBeSent")), 1)
        self.assertNotRegex(page.value("document.body.innerText"), r"undefined|NaN|null|\[object")

    def text(self, selector: str) -> str:
        return "\n".join(self.browser.texts(selector))

    def ids(self) -> list[int]:
        return [int(text[1:]) for text in self.browser.texts("#variants [aria-expanded]")]

    def sort_by(self, heading: str) -> None:
        self.browser.focus("#variants thead button", heading)
        self.browser.press("Enter")

    def test_the_winner_comes_with_its_figures_and_its_file(self) -> None:
        page = self.open("gemm")
        [winner] = [row for row in self.gemm if row["winner"]]
        cells = page.texts("#winners td")
        self.assertRegex(cells[0], f"^#{winner['id']} ")
        for cell, figure in [(1, "speedup"), (3, "tflops")]:
            self.assertAlmostEqual(float(cells[cell].strip("×")) / winner[figure], 1, delta=1e-3)
        self.assertEqual(cells[4], "modelled")
        file = self.folder / "gemm/out" / cells[5]
        self.assertEqual(page.value("document.querySelector('#winners a').href"), file.as_uri())
        pipeline = file.read_text().partition("\n# wavesmith seal")[0]
        self.assertEqual(page.texts("#winner pre"), [winner["command"], pipeline])
        self.assertIn("baseline", self.text("#variants .marked"))

    def test_the_keyboard_sorts_filters_and_opens_rows(self) -> None:
        page = self.open("gemm")
        right = sorted((row for row in self.gemm if row["ok"]), key=lambda row: row["rank"])
        refused = [row for row in self.gemm if not row["ok"]]
        self.assertEqual(self.ids(), [row["id"] for row in right + refused])
        for sign in [1, -1]:
            self.sort_by("vgpr")
            right.sort(key=lambda row: (sign * row["resources"]["vgpr"], row["id"]))
            self.assertEqual(self.ids(), [row["id"] for row in right + refused])
        self.assertEqual(page.texts("[aria-sort=descending]"), ["vgpr"])
        self.sort_by("tile")
        self.assertEqual(self.ids(), [5, 6, 1, 2, 3, 4])

        page.focus("[name=text]")
        page.call("Input.insertText", text="MUST be a multiple")
        self.assertEqual(self.ids(), [row["id"] for row in refused])
        for key in ["Tab", "Tab", "Tab", "ArrowDown", "ArrowDown"]:  # the second depth
            page.press(key)
        self.assertEqual(self.ids(), [refused[1]["id"]])
        page.focus("#variants [aria-expanded]")
        page.press("Enter")
        self.assertEqual(page.texts(".details pre"), [refused[1]["reason"], refused[1]["command"]])
        page.press("Enter")
        self.assertEqual(page.texts(".details"), [])

    def test_plots_show_the_effect_with_all_else_equal(self) -> None:
        page = self.open("gemm")
        seconds = [row["seconds"] for row in self.gemm[:4]]
        tile = math.sqrt(seconds[0] / seconds[2] * seconds[1] / seconds[3])
        depth = math.sqrt(seconds[0] / seconds[1] * seconds[2] / seconds[3])
        expected = ["reference", f"{tile:.3f}×2 pairs", "no pair"]
        expected += ["reference", f"{depth:.3f}×2 pairs"]
        self.assertEqual(page.texts(".effect .number"), expected)

        [winner] = [row for row in self.gemm if row["winner"]]
        place = page.value("document.querySelector('.scatter .winner').getAttribute('cx')")
        registers = float(place.strip("%")) / 100 * float(page.texts(".scatter text")[-1])
        self.assertAlmostEqual(registers, winner["resources"]["vgpr"], delta=0.3)
        page.click(".scatter .winner")
        self.assertEqual(page.texts(".details pre"), [winner["command"]])

    def test_leaders_show_their_stalls_and_their_loop(self) -> None:
        page = self.open("gemm")
        [model] = [row["model"] for row in self.gemm if row["winner"]]
        shares = [model["idle"]["vmcnt"], model["loop"]["idle"]["vmcnt"]]
        line = "vmcnt" + "".join(f"{share:.1%}" for share in shares)
        self.assertIn(line, page.texts(".leader:first-child tr"))
        self.assertIn("baseline", self.text(".leader h3"))
        self.assertRegex(page.texts(".listing")[0], r"v_mfma\w+ ×\d+")
        page.click(".leader input")
        length = len(page.texts(".listing")[0].splitlines())
        self.assertIn(f"Main loop, {length} instructions", page.texts(".leader:first-child h4"))

    def test_faults_keep_their_reasons_and_users_text_stays_text(self) -> None:
        page = self.open("troubled")
        self.assertEqual(page.texts("h1"), [TROUBLED_NAME])
        self.assertIn(MARKUP, page.texts("#variants .value"))
        self.assertIn(MARKUP, self.text(".effect th"))
        self.assertEqual(page.texts("img, b"), [])
        faults = [f"{row['status']} {row['reason']}".strip() for row in self.troubled[2:5]]
        self.assertEqual(page.texts("td.status"), ["winner", "same code as #1", *faults])
        self.assertEqual(len(page.texts(".leader")), 1)
        self.assertIn(f"same code comes from #2 (Probe.act = {MARKUP})", self.text("#winner"))
        self.assertNotIn("speedup", page.value("document.body.innerText"))
        page.click("[name=distinct]")
        self.assertEqual(self.ids(), [1, 3, 4, 5])

    def test_the_address_keeps_the_case(self) -> None:
        page = self.open("troubled")
        page.focus("#case")
        page.press("ArrowDown")
        self.assertEqual(self.ids(), [6, 7, 8, 9, 10])
        self.open("troubled", page.value("location.search"))
        self.assertEqual(page.texts("#winner h2"), [self.troubled[5]["case"]])

    def test_it_fits_a_phone_in_the_dark(self) -> None:
        for name in ["gemm", "troubled"]:
            page = self.open(name, width=360, scheme="dark")
            page.click("#variants [aria-expanded]")
            self.assertLessEqual(page.value("document.documentElement.scrollWidth"), 360)
            colour = page.value("getComputedStyle(document.body).backgroundColor")
            self.assertLess(max(map(int, re.findall(r"\d+", colour))), 64)

    def test_one_variant_on_a_mock_device_is_called_simulated(self) -> None:
        sweep(self.folder / "single/e.toml", SINGLE + 'runner = "hip"\nrounds = 2')
        page = self.open("single")
        self.assertEqual(self.ids(), [1])
        self.assertIn("simulated on Emulator (mock, not hardware)", self.text("#sources"))
        self.assertIn("simulated µs", page.texts("#variants th"))
        self.assertNotIn("measured", page.value("document.body.innerText"))
        self.assertEqual(self.text("#effects"), "Nothing varies within a case.")

    def test_no_right_variant(self) -> None:
        text = SINGLE + 'pipeline = "probed.toml"\nbaseline = { "Probe.act" = "negate" }\n'
        sweep(self.folder / "none/e.toml", text + 'vary."Probe.act" = ["refuse"]', status=1)
        page = self.open("none")
        self.assertEqual(page.texts("#winners td"), ["No winner: 1 wrong, 1 refused"])
        self.assertEqual(sorted(self.ids()), [1, 2])
        self.assertEqual(page.texts(".dot, .leader"), [])

    def test_thousands_of_variants_from_a_device_with_no_model(self) -> None:
        """The data is made up, since no test can have such a sweep."""
        count = 5000
        source = (self.folder / "gemm/out/report.html").read_text()
        old = source.split('id="data">')[1].split("</script>")[0]
        data = json.loads(old)
        for axis, length in zip(data["about"]["axes"], [100, 50], strict=True):
            axis["values"] = [str(value) for value in range(length)]
        data["about"]["cases"][0]["leaders"] = [1, 2, 3]
        shared = {key: value for key, value in self.gemm[0].items() if key != "model"}
        shared |= {"timed_by": "device", "measured": {"device": "A9", "spread": 0.1, "rounds": [1]}}
        data["rows"] = []
        for i in range(count):
            record = shared | {"id": i + 1, "rank": i + 1, "winner": i == 0, "baseline": i == 9}
            record |= {"speedup": 2 - i / count, "resources": {"vgpr": i % 255, "lds_bytes": i}}
            data["rows"].append({"case": 0, "picks": divmod(i, 50), "record": record})
        (self.folder / "many/out").mkdir(parents=True)
        (self.folder / "many/out/report.html").write_text(source.replace(old, json.dumps(data)))

        page = self.open("many")
        self.assertEqual(self.text("#sources"), "Times are measured on A9.")
        self.assertNotIn("odelled", page.value("document.body.innerText"))
        self.sort_by("LDS bytes")
        self.sort_by("LDS bytes")
        page.focus(".pager button", "Next")
        page.press("Enter")
        self.assertEqual(self.ids(), list(range(count - 50, count - 100, -1)))
        self.assertEqual(page.texts("[role=status]"), [f"51 to 100 of {count}"])
