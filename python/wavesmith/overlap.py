"""Whether two strided tensors share a byte. The SDK's draft/views.h explains each step."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

_MAX_TRIES = 20000


class Term(NamedTuple):
    """Any one of 0, step, 2 step, ..., last step."""

    step: int
    last: int


class Footprint(NamedTuple):
    """The offsets of a tensor's bytes are the sums of its terms."""

    terms: tuple[Term, ...]
    last_byte: int


def footprint(row_bytes: int, outer: Sequence[tuple[int, int]] = ()) -> Footprint:
    """`outer` has the size and the stride in bytes of each further axis."""
    terms = (Term(1, row_bytes - 1), *(Term(step, n - 1) for n, step in outer if step and n > 1))
    return Footprint(terms, _greatest_sum(terms))


def overlap(a: Footprint, a_address: int, b: Footprint, b_address: int) -> bool:
    distance = b_address + b.last_byte - a_address
    return 0 <= distance <= a.last_byte + b.last_byte and _is_sum(a.terms + b.terms, distance)


@functools.lru_cache(maxsize=1024)
def _is_sum(terms: tuple[Term, ...], distance: int) -> bool:
    return _Search().sums_to(_joined(terms), distance, distance)


def _greatest_sum(terms: Sequence[Term]) -> int:
    return sum(step * last for step, last in terms)


def _unit(terms: Sequence[Term]) -> int:
    return math.gcd(*(term.step for term in terms))


def _steps_to(place: int, step: int) -> int:
    return max(-(-place // step), 0)


def _joined(terms: Sequence[Term]) -> list[Term]:
    kept: list[Term] = []
    for term in sorted(terms):
        for at, (step, last) in enumerate(kept):
            if term.step % step == 0 and term.step // step <= last + 1:
                kept[at] = Term(step, last + term.step // step * term.last)
                break
        else:
            kept.append(term)
    return kept


def _comes_within(start: int, step: int, last: int, modulus: int, width: int) -> bool:
    while start % modulus > width:
        laps, start = divmod(start % modulus + step % modulus * last, modulus)
        if laps == 0:
            return False
        step, last, modulus = modulus, laps - 1, step % modulus
    return True


def _pair_sums_to(lesser: Term, greater: Term, low: int, high: int) -> bool:
    first = _steps_to(low - lesser.step * lesser.last, greater.step)
    last = min(high // greater.step, greater.last)
    return first <= last and _comes_within(
        high - last * greater.step, greater.step, last - first, lesser.step, high - low
    )


def _sums_to_try(terms: list[Term], cut: int, low: int, high: int) -> range:
    unit = _unit(terms[cut:])
    first = _steps_to(low - _greatest_sum(terms[:cut]), unit)
    return range(first * unit, min(high, _greatest_sum(terms[cut:])) + 1, unit)


class _Search:
    def __init__(self) -> None:
        self._tries = _MAX_TRIES

    def sums_to(self, terms: list[Term], low: int, high: int) -> bool:
        self._tries -= 1
        if self._tries < 0:
            return True
        while True:
            unit = _unit(terms)
            low, high = _steps_to(low, unit) * unit, min(high, _greatest_sum(terms))
            if low > high or len(terms) == 1:
                return low <= high
            high -= high % unit
            if terms[0].step > high - low + unit:
                break
            low -= terms[0].step * terms[0].last
            terms = terms[1:]
        if len(terms) == 2:
            return _pair_sums_to(terms[0], terms[1], low, high)
        cuts = [(cut, _sums_to_try(terms, cut, low, high)) for cut in range(1, len(terms))]
        cut, sums = min(cuts, key=lambda choice: len(choice[1]))
        return any(
            self.sums_to(terms[:cut], low - each, high - each)
            and self.sums_to(terms[cut:], each, each)
            for each in sums
        )
