"""Proves from the text alone that an edit is harmless. What it cannot prove counts as a fault.

A ping-pong loop has barriers that only set its rhythm. Its waves are at most one barrier apart, so
two barriers order any two accesses there. Elsewhere one does.
"""

import re
from bisect import bisect

from edits import Edit


def successors(code: list[str]) -> list[list[int]]:
    labels = {line[:-1]: number for number, line in enumerate(code) if line.endswith(":")}
    following: list[list[int]] = []
    for number, line in enumerate(code):
        opcode, _, operand = line.partition(" ")
        goes_on = opcode not in ("s_branch", "s_endpgm") and number + 1 < len(code)
        following.append([number + 1] * goes_on + ([labels[operand]] if "branch" in opcode else []))
    return following


def reversed_edges(following: list[list[int]]) -> list[list[int]]:
    preceding: list[list[int]] = [[] for _ in following]
    for number, targets in enumerate(following):
        for target in targets:
            preceding[target].append(number)
    return preceding


def lone_barriers(code: list[str]) -> list[int]:
    """Those in a branch of their own. One puts half of the waves behind, and the next the rest."""
    work = [(number, line) for number, line in enumerate(code)
            if not line.startswith(("s_waitcnt", "s_setprio", "s_nop"))]
    return [number for (_, before), (number, line), (_, after)
            in zip(work, work[1:], work[2:], strict=False)
            if line == "s_barrier" and before.startswith("s_cbranch") and after.endswith(":")]


def lds_accesses(code: list[str], start: int, edges: list[list[int]]) -> set[tuple[int, int]]:
    """The lines that use LDS on a path from `start`, with the barriers on the way: 0 or 1."""
    seen: set[tuple[int, int]] = set()
    pending = [(number, 0) for number in edges[start]]
    while pending:
        number, barriers = pending.pop()
        barriers += code[number] == "s_barrier" and number != start
        if barriers <= 1 and (number, barriers) not in seen:
            seen.add((number, barriers))
            pending += [(other, barriers) for other in edges[number]]
    return {place for place in seen if code[place[0]].startswith("ds_")}


def is_spare(code: list[str], barrier: int) -> bool:
    lone = lone_barriers(code)
    # Loads to LDS outlast barriers, and a far jump hides its target.
    if barrier in lone or any(re.search(r" lds$|^s_setpc", line) for line in code):
        return False

    def barriers_needed(*pair: int) -> int:
        if all(code[number].startswith("ds_read") for number in pair):
            return 0
        return 2 if any(bisect(lone, number) % 2 == 1 for number in pair) else 1

    following = successors(code)
    earlier = lds_accesses(code, barrier, reversed_edges(following))
    later = lds_accesses(code, barrier, following)
    return all(before + after >= barriers_needed(first, second)
               for first, before in earlier for second, after in later)


def why_harmless(edit: Edit, lines: list[str]) -> str | None:
    code = [line.strip() for line in lines]
    if edit.kind == "barrier" and is_spare(code, edit.line):
        return "other barriers order every LDS access across it"
    following = (line for line in code[edit.line + 1:] if not line.endswith(":"))
    if edit.kind == "wait" and next(following, None) == edit.old:
        return "the same wait follows"
    return None
