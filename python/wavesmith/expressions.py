"""Launch expressions, read once into a list of steps over numbered slots."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from .arithmetic import ARITY, BITS, Operation, conversion, is_float, operation
from .errors import FileError

_TOKEN = re.compile(
    r"""\#[^\n]* | (0x[0-9a-fA-F]+ | \d+\.?\d*(?:[eE][-+]?\d+)? | \w+ | "[^"]*"
        | << | >> | <= | >= | == | != | && | \|\| | \S)""",
    re.ASCII | re.VERBOSE,
)
_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
_PRECEDENCE = {symbol: level for level, row in enumerate(_LEVELS) for symbol in row.split()}


class Node(NamedTuple):
    slot: int
    type: str
    is_literal: bool = False
    #: Whether it depends on an address or a scalar, and not only on sizes and strides.
    varies: bool = False


Step = tuple[int, Operation, tuple[int, ...]]


def run(steps: Sequence[Step], values: list[Any]) -> None:
    for slot, function, operands in steps:
        values[slot] = function(*[values[operand] for operand in operands])


class Program:
    """All the expressions of one kernel. What they have in common is computed once."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self.parameters: dict[str, Node] = {}
        self.layout_steps: list[Step] = []
        self.varying_steps: list[Step] = []
        self._nodes: dict[Hashable, Node] = {}

    def declare(self, name: str, type_: str, varies: bool) -> None:
        self.parameters[name] = self._new(0, type_, varies=varies)

    def parse(self, text: str) -> Node:
        try:
            return _Parser(self, text).whole()
        except RecursionError:
            raise FileError(f'"{text[:40]}..." is nested too deeply') from None
        except FileError as error:
            raise FileError(f'{error}, in "{text}"') from None

    def literal(self, value: float, type_: str) -> Node:
        key = (repr(value), type_)
        if key not in self._nodes:
            self._nodes[key] = self._new(value, type_, is_literal=True)
        return self._nodes[key]

    def convert(self, type_: str, operand: Node) -> Node:
        function = conversion(type_, operand.type)
        if operand.is_literal:
            return self.literal(function(self.values[operand.slot]), type_)
        return self._step(type_, function, type_, [operand])

    def apply(self, name: str, operands: list[Node]) -> Node:
        if len(operands) != ARITY[name]:
            raise FileError(f"{name} takes {ARITY[name]} operands, not {len(operands)}")
        if name == "select" and operands[0].type != "bool":
            raise FileError("the condition of select must be a bool")
        if name == "select" or len(operands) == 2:
            operands[-2] = self._adapt(operands[-2], operands[-1].type)
            operands[-1] = self._adapt(operands[-1], operands[-2].type)
        types = sorted({node.type for node in (operands[1:] if name == "select" else operands)})
        found = operation(name, types[0]) if len(types) == 1 else None
        if found is None:
            raise FileError(f"{name} does not take {' and '.join(types)}")
        function, type_ = found
        if name == "negate" and operands[0].is_literal:
            return self.literal(function(self.values[operands[0].slot]), type_)
        return self._step(name, function, type_, operands)

    def _adapt(self, node: Node, type_: str) -> Node:
        """A bare number takes the other operand's type, unless a real would become an integer."""
        is_bare = node.type == "i64" or (node.type == "f64" and is_float(type_))
        return (
            self.convert(type_, node) if node.is_literal and is_bare and type_ != "bool" else node
        )

    def _new(
        self, value: float, type_: str, is_literal: bool = False, varies: bool = False
    ) -> Node:
        self.values.append(value)
        return Node(len(self.values) - 1, type_, is_literal, varies)

    def _step(self, name: str, function: Operation, type_: str, operands: list[Node]) -> Node:
        slots = tuple(node.slot for node in operands)
        if (name, slots) not in self._nodes:
            node = self._new(0, type_, varies=any(operand.varies for operand in operands))
            steps = self.varying_steps if node.varies else self.layout_steps
            steps.append((node.slot, function, slots))
            self._nodes[name, slots] = node
        return self._nodes[name, slots]


class _Parser:
    def __init__(self, program: Program, text: str) -> None:
        self._program = program
        # The next token comes last, and the empty one marks the end.
        self._tokens: list[str] = ["", *filter(None, reversed(_TOKEN.findall(text)))]

    def whole(self) -> Node:
        node = self._expression()
        self._expect("")
        return node

    def _accept(self, token: str) -> bool:
        found = self._tokens[-1] == token
        if found:
            self._tokens.pop()
        return found

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise FileError(f"expected {token or 'the end'}, not {self._tokens[-1] or 'the end'}")

    def _take(self) -> str:
        if not self._tokens[-1]:
            raise FileError("the expression ends too soon")
        return self._tokens.pop()

    def _expression(self, lowest: int = 0) -> Node:
        left = self._unary()
        while _PRECEDENCE.get(self._tokens[-1], -1) >= lowest:
            symbol = self._take()
            operands = [left, self._expression(_PRECEDENCE[symbol] + 1)]
            if symbol in ("&&", "||"):
                if left.type != "bool":
                    raise FileError(f"{symbol} takes bools")
                symbol = symbol[0]
            elif symbol in (">", ">="):
                symbol = symbol.replace(">", "<")
                operands.reverse()
            left = self._program.apply(symbol, operands)
        return left

    def _unary(self) -> Node:
        if self._accept("!"):
            return self._program.apply("!", [self._unary()])
        if self._accept("-"):
            is_number = self._tokens[-1][:1].isdecimal()
            operand = self._number(self._take(), 2**63) if is_number else self._unary()
            return self._program.apply("negate", [operand])
        if self._accept("("):
            inner = self._expression()
            self._expect(")")
            return inner
        word = self._take()
        if word[0].isdecimal():
            return self._number(word, 2**63 - 1)
        if word == "stride" and self._accept("("):
            tensor = self._take()
            self._expect(",")
            word = f"stride({tensor}, {self._take()})"
            self._expect(")")
        elif self._accept("("):
            return self._call(word)
        if word in ("true", "false"):
            return self._program.literal(word == "true", "bool")
        if word not in self._program.parameters:
            raise FileError(f"{word} is not defined")
        return self._program.parameters[word]

    def _number(self, word: str, most: int) -> Node:
        is_hex = word.startswith("0x")
        if not is_hex and not word.isdecimal():
            return self._program.literal(float(word), "f64")
        if len(word) > 64 or (value := int(word, 16 if is_hex else 10)) > most:
            raise FileError(f"{word} is not a number that fits 64 bits")
        return self._program.literal(value, "i64")

    def _call(self, name: str) -> Node:
        if name in BITS:
            if self._tokens[-1] in ('"inf"', '"-inf"', '"nan"'):
                operand = self._program.literal(float(self._take()[1:-1]), "f64")
            else:
                operand = self._expression()
            self._expect(")")
            return self._program.convert(name, operand)
        if name not in ARITY or name == "negate" or not name.isidentifier():
            raise FileError(f"{name} is not a function")
        operands = [self._expression()]
        while self._accept(","):
            operands.append(self._expression())
        self._expect(")")
        return self._program.apply(name, operands)
