"""Single edits to our assembly: the slips that a pass, an emitter or a hand could make."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

# Stands for a deleted instruction, so that no edit is caught only for shortening a hazard's gap.
NOTHING = "s_nop 0"
NEIGHBOURS = {"lt": "le", "le": "lt"}


@dataclass(frozen=True)
class Edit:
    kind: str
    line: int  # counted from 0
    old: str
    new: str

    def apply(self, lines: list[str]) -> str:
        return "\n".join([*lines[:self.line], f"\t{self.new}", *lines[self.line + 1:], ""])


def split(instruction: str) -> tuple[str, list[str]]:
    opcode, _, operands = instruction.partition(" ")
    return opcode, operands.split(", ")


def deleting(pattern: str) -> Callable[[str], Iterator[str]]:
    def edits(instruction: str) -> Iterator[str]:
        if re.match(pattern, instruction):
            yield NOTHING
    return edits


def weaker_waits(instruction: str) -> Iterator[str]:
    if instruction.startswith("s_waitcnt"):
        yield NOTHING
        for count in re.finditer(r"(vm|lgkm)cnt\((\d+)\)", instruction):
            yield instruction.replace(count[0], f"{count[1]}cnt({int(count[2]) + 1})")


def shorter_nops(instruction: str) -> Iterator[str]:
    if found := re.fullmatch(r"s_nop (\d+)", instruction):
        yield "" if found[1] == "0" else f"s_nop {int(found[1]) - 1}"


def wider_masks(instruction: str) -> Iterator[str]:
    opcode, operands = split(instruction)
    if opcode == "s_and_b64" and operands[0] == "exec":
        yield from (f"s_mov_b64 exec, {kept}" for kept in operands[1:])
    elif opcode == "s_mov_b64" and operands[0] == "exec" and operands[1] != "-1":
        yield NOTHING
    elif opcode == "v_cndmask_b32_e64":
        yield f"v_mov_b32 {operands[0]}, {operands[2]}"


def compares_off_by_one(instruction: str) -> Iterator[str]:
    if found := re.match(r"([sv]_cmp_)(lt|le)(_[iu]\d+.*)", instruction):
        yield found[1] + NEIGHBOURS[found[2]] + found[3]


def lost_carries(instruction: str) -> Iterator[str]:
    opcode, operands = split(instruction)
    if opcode in ("s_addc_u32", "s_subb_u32"):
        yield f"{opcode[:5]}_u32 {', '.join(operands)}"
    elif opcode in ("v_addc_co_u32_e64", "v_subb_co_u32_e64"):
        yield f"{opcode[:5]}_co_u32_e64 {', '.join(operands[:-1])}"


KINDS: dict[str, Callable[[str], Iterator[str]]] = {
    "wait": weaker_waits,
    "nop": shorter_nops,
    "barrier": deleting("s_barrier"),
    "store": deleting("(buffer|global)_store|ds_write"),
    "multiply": deleting("v_mfma|v_mul_f"),
    "mask": wider_masks,
    "compare": compares_off_by_one,
    "carry": lost_carries,
}


def possible_edits(kind: str, lines: list[str]) -> list[Edit]:
    return [Edit(kind, number, line.strip(), new)
            for number, line in enumerate(lines) for new in KINDS[kind](line.strip())]
