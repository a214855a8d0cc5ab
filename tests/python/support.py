"""What the suites of jit share. Each test has an empty cache."""

import os
import re
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
RMSNORM = "Y[m,k] = X[m,k] * W[k] * rsqrt(mean(k: X[m,k]^2) + eps)"


def whole(*shape, dtype="float32"):
    """Small whole numbers, with which results are exact."""
    return np.random.default_rng(len(shape) + sum(shape)).integers(-4, 5, shape).astype(dtype)


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


class Suite(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.cache = self.folder / "cache"
        self.enterContext(mock.patch.dict(os.environ, WAVESMITH_CACHE=str(self.cache)))

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def same(self, result, expected, dtype=None):
        np.testing.assert_array_equal(np.asarray(result, "float64"), expected, strict=False)
        self.assertEqual(result.shape, np.shape(expected))
        if dtype:
            self.assertEqual(result.dtype, np.dtype(dtype))
