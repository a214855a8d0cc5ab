"""The cache on disk, and passes of one's own."""

import os
import subprocess
import sys
from unittest import mock

import wavesmith
from support import Suite, whole

PROGRAM = """
import numpy, wavesmith
assert wavesmith.jit("Y[k] = 3 * X[k]")(X=numpy.ones(5, "float32")).sum() == 15
"""
PASS = """
#include <wavesmith/c/plugin.h>
#include <stdlib.h>
static void apply(ws_context* context) { (void)context; %s }
const ws_plugin wavesmith_plugin = {.abi_version = WS_ABI_VERSION, .struct_size = sizeof(ws_plugin),
    .name = "Mine", .version = "1", .summary = "", .role = WS_PASS, .apply = apply};
"""
PIPELINE = """
extends = "default"
plugin_path = ["."]
[[pass]]
name = "Mine"
after = "Simplify"
"""


class Cache(Suite):
    def entries(self):
        return sorted(self.cache.iterdir())

    def start(self):
        return subprocess.Popen([sys.executable, "-c", PROGRAM])

    def test_processes_share_one_entry_and_mend_a_damaged_one(self):
        self.assertEqual([each.wait() for each in [self.start() for _ in range(4)]], [0] * 4)
        (entry,) = self.entries()
        code = entry / "kernel/formula.hsaco"
        whole_code, stamp = code.read_bytes(), code.stat().st_mtime_ns
        self.assertEqual(self.start().wait(), 0)
        self.assertEqual(code.stat().st_mtime_ns, stamp)
        code.write_bytes(whole_code.replace(b"\0\0\x81\xbf", b"\0\0\x80\xbf"))
        self.assertNotEqual(code.read_bytes(), whole_code)
        self.assertEqual(self.start().wait(), 0)
        self.assertEqual((self.entries(), code.read_bytes()), ([entry], whole_code))

    def test_without_room_for_a_cache(self):
        with mock.patch.dict(os.environ, WAVESMITH_CACHE=str(self.write("file", "") / "cache")):
            self.assertEqual(self.start().wait(), 0)

    def build_pass(self, body):
        subprocess.run(
            [
                os.environ["CC"],
                "-shared",
                "-fPIC",
                f"-I{wavesmith.PREFIX}/include",
                "-o",
                "Mine.so",
                self.write("mine.c", PASS % body),
            ],
            cwd=self.folder,
            check=True,
        )

    def copy(self, pipeline):
        self.same(wavesmith.jit("Y[k] = X[k]", pipeline=pipeline)(X=whole(5)), whole(5))

    def test_the_key_has_the_pipeline_and_its_plugins(self):
        pipeline = self.write("mine.toml", PIPELINE)
        self.build_pass("")
        for _ in range(2):
            self.copy(pipeline)
        self.assertEqual(len(self.entries()), 1)
        self.write("mine.toml", 'skip = ["FastDivision"]' + PIPELINE)
        self.copy(pipeline)
        self.assertEqual(len(self.entries()), 2)
        self.build_pass("abort();")
        with mock.patch.dict(os.environ, TMPDIR=str(self.folder)):
            with self.assertRaisesRegex(wavesmith.CompileError, "Mine crashed"):
                self.copy(pipeline)
        self.assertEqual(len(self.entries()), 2)

    def test_the_emulator_finds_a_fault_that_a_pipeline_leaves(self):
        self.copy(None)
        (entry,) = self.entries()
        text = (entry / "kernel/formula.toml").read_text()
        file = self.write("k.toml", text.replace('value = "X"', 'value = "X + 4096"'))
        (self.folder / "formula.hsaco").write_bytes((entry / "kernel/formula.hsaco").read_bytes())
        with self.assertRaisesRegex(wavesmith.CheckError, "out_of_bounds"):
            wavesmith.Kernel(file)(X=whole(5), Y=whole(5))
