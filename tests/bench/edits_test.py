"""Edits that show only at one size or stride must fail a `run` that is given neither."""

import math
import re
import tempfile
import unittest
from pathlib import Path

from edit_rows import prepare
from edits import possible_edits
from harmless import why_harmless


class Search(unittest.TestCase):
    def check_caught(self, kernel: str, tiling: list[str], kind: str, pattern: str) -> None:
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        subject = prepare(kernel, "gfx942", [f"ChooseTiling.{one}" for one in tiling], scratch)
        edits = [one for one in possible_edits(kind, subject.lines) if re.match(pattern, one.old)]
        self.assertTrue(edits)
        sample = edits[::math.ceil(len(edits) / 8)]
        self.assertEqual([edit for edit in sample if not subject.catches(edit)], [])

    def test_a_mask_that_is_off_by_one(self) -> None:
        # Sizes are multiples of 16, so a mask at any other row or column cannot tie.
        self.check_caught("gemm_f16_aligned", ["tile=[128,64,32]", "waves=[1,1]"], "compare",
                          r"v_cmp.*\], (16|32|48|64),")

    def test_a_guard_on_a_stride_that_loses_its_borrow(self) -> None:
        self.check_caught("gemm_f16", ["tile=[64,64,32]"], "carry", "s_subb")

    def test_a_product_lost_in_the_last_loop_which_is_for_sums_shorter_than_a_vector(self) -> None:
        scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        subject = prepare("gemm_f16", "gfx942", ["ChooseTiling.tile=[128,128,64]"], scratch)
        edits = [one for one in possible_edits("multiply", subject.lines) if "mfma" in one.old]
        self.assertTrue(subject.catches(edits[-1]))


class Proofs(unittest.TestCase):
    def spare(self, text: str) -> list[bool]:
        lines = text.split("; ")
        barriers = possible_edits("barrier", lines)
        return [why_harmless(edit, lines) is not None for edit in barriers]

    def test_only_the_same_wait_stands_in_for_another(self) -> None:
        lines = ["s_waitcnt vmcnt(0)", "a:", "s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)"]
        spare = {edit.line for edit in possible_edits("wait", lines) if why_harmless(edit, lines)}
        self.assertEqual(spare, {0})

    def test_one_barrier_orders_waves_that_keep_in_step(self) -> None:
        self.assertEqual(self.spare("ds_write; s_barrier; ds_read; s_barrier; ds_read; s_endpgm"),
                         [False, True])

    def test_a_loop_brings_its_start_after_its_end(self) -> None:
        loop = "a:; ds_write; s_barrier; ds_read; s_barrier; s_cbranch_scc1 a; s_endpgm"
        self.assertEqual(self.spare(loop), [False, False])

    def test_waves_that_are_one_barrier_apart_need_two(self) -> None:
        around = "s_cbranch_scc0 a; s_barrier; a:; ds_write; {}ds_read; s_endpgm"
        self.assertEqual(self.spare(around.format(2 * "s_barrier; ")), [False] * 3)
        self.assertEqual(self.spare(around.format(3 * "s_barrier; ")), [False, True, True, True])
