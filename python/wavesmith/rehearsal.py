"""Compiles side by side the kernels that some code will need."""

import os
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any


class Rehearsal:
    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self._pool = pool
        self.tasks: dict[Hashable, Future[None]] = {}

    def start(self, key: Hashable, task: Callable[[], None]) -> None:
        if key not in self.tasks:
            self.tasks[key] = self._pool.submit(task)


#: Those under way, by thread. Every call looks here, so it is a plain table.
rehearsals: dict[int, Rehearsal] = {}


def warm_up(code: Callable[..., object], /, *arguments: Any, **named: Any) -> None:
    """Calls `code`, only to compile and load the kernels of the formulas that it calls.

    Those calls launch nothing, and return zeros. All else that `code` does is done for real.
    """
    thread = threading.get_ident()
    if thread in rehearsals:
        code(*arguments, **named)
        return
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        rehearsal = rehearsals[thread] = Rehearsal(pool)
        try:
            code(*arguments, **named)
        finally:
            del rehearsals[thread]
    for task in rehearsal.tasks.values():
        task.result()
