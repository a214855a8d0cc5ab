"""A failure of the machine is told as such, and not kept."""

import errno
import os
import signal
import unittest

from support import CORNER, ON_SCALE, Suite, column, pipeline_with

GREEDY = ON_SCALE + 'pipeline = "greedy.toml"\nset = { "ChooseTiling.tile" = [4, 64] }\n'
MEMORY_CAP = ("prlimit", f"--as={2 << 30}")
#: A sanitizer reserves terabytes of address space.
NEEDS_A_CAP = unittest.skipIf(os.environ["SANITIZED"], "it cannot start under a memory cap")


class Machine(Suite):
    def setUp(self) -> None:
        super().setUp()
        self.write("greedy.toml", pipeline_with("Greedy", "ChooseTiling", CORNER.parent))

    def check_interrupted(self, need: str, cause: str) -> None:
        self.write("e.toml", GREEDY + f"vary.Greedy.need = ['nothing', '{need}']")
        for examined in (2, 1):
            report = self.sweep("--json", out=need + cause, status=2).json
            counts = [report[key] for key in ("ok", "right", "interrupted", "examined")]
            self.assertEqual(counts, [False, 1, 1, examined])
            self.assertRegex(report["error"]["message"], f"interrupted 1 of 2 .*{cause}")
        self.assertEqual(column(self.rows(need + cause), "status"), ["right", "interrupted"])
        self.under = ()
        (self.folder / f"{need}.now").unlink(missing_ok=True)
        self.assertEqual(self.examined(out=need + cause), 1)
        self.assertEqual(column(self.rows(need + cause), "status"), ["right", "right"])

    @NEEDS_A_CAP
    def test_a_memory_cap(self) -> None:
        for need, cause in [("new", "bad_alloc"), ("malloc", "Cannot allocate memory")]:
            self.under = MEMORY_CAP
            self.check_interrupted(need, cause)

    @NEEDS_A_CAP
    def test_a_failure_that_names_no_cause_holds_only_under_its_limits(self) -> None:
        self.write("e.toml", GREEDY + "vary.Greedy.need = ['nothing', 'vague']")
        self.under = MEMORY_CAP
        self.assertEqual((self.examined(), self.examined()), (2, 0))
        self.under = ()
        self.assertEqual(self.examined(), 1)
        self.assertEqual(column(self.rows(), "status"), ["right", "right"])

    @unittest.skipIf(os.environ["SANITIZED"], "the sanitizer itself opens a file after a crash")
    def test_too_many_files(self) -> None:
        self.under = ("prlimit", "--nofile=100")
        self.check_interrupted("files", "Too many open files")

    def test_a_full_disk_or_quota_or_table_of_processes(self) -> None:
        for number in (errno.ENOSPC, errno.EDQUOT, errno.EAGAIN):
            self.write("error.now", str(number))
            self.check_interrupted("error", os.strerror(number))

    def test_a_kill_from_outside(self) -> None:
        for number in (signal.SIGKILL, signal.SIGXCPU, signal.SIGUSR1):
            self.write("signal.now", str(int(number)))
            self.check_interrupted("signal", str(signal.strsignal(number)))

