"""Text → expression.

sum     = product (("+" | "-") product)*
product = signed (("*" | "/") signed)*
signed  = ("+" | "-") signed | atom (("^" | "**") signed)?
atom    = number | name | name "(" sum ("," sum)* ")" | "(" sum ")"
"""

import math
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from prmlfig import limits
from prmlfig.errors import InputError, quoted, suggestion
from prmlfig.formula.functions import FUNCTIONS
from prmlfig.formula.graph import Node, node, number, symbol

_LOOKALIKES = str.maketrans("−–—‐×·⋅∗÷′’、", "----****/'',")
_SUPERSCRIPTS = re.compile("[⁺⁻]?[⁰¹²³⁴-⁹]+")
_TOKEN = re.compile(
    r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<name>[^\W\d]\w*'?)|(?P<mark>\*\*|[-+*/^(),])|(?P<other>\S)"
)
_OTHER_SPELLINGS = {
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "ln": "log",
    "expit": "sigmoid",
    "inv_logit": "sigmoid",
    "gammaln": "lgamma",
    "gamma": "lgamma",
}


def normalize_text(text: str) -> str:
    """Pasted and full-width characters as their ASCII twins, with x² kept a power."""
    text = _SUPERSCRIPTS.sub(lambda match: f"^({match[0]})", text)
    return unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)


@dataclass(frozen=True)
class Formula:
    text: str
    tree: Node
    positions: dict[str, int]  # where each name and function first stands
    outside_sum: dict[str, int]  # where each name first stands outside sum(...)

    def fail(self, reason: str, position: int) -> NoReturn:
        raise _pointing_at(self.text, position, reason)


def parse(text: str, internal: Collection[str] = ()) -> Formula:
    """Parse a formula. `internal` names further functions, for the definitions in our own table."""
    limits.require(len(text), limits.FORMULA_LENGTH, "the formula's length in characters")
    parser = _Parser(normalize_text(text).strip(), internal)
    tree = parser.sum()
    parser.expect("")
    return Formula(parser.text, tree, parser.positions, parser.outside_sum)


def _pointing_at(text: str, position: int, reason: str) -> InputError:
    before, after = text[:position].rpartition("\n")[2][-50:], text[position:].partition("\n")[0][:30]
    line = "".join(char if char.isprintable() else " " for char in before + after)
    width = sum(2 if unicodedata.east_asian_width(char) == "W" else 1 for char in before)
    return InputError(f"{reason}\n  {line}\n  {' ' * width}^")


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


class _Parser:
    def __init__(self, text: str, internal: Collection[str]) -> None:
        self.text, self.internal = text, internal
        self.tokens = [_Token(match.lastgroup or "", match[0], match.start()) for match in _TOKEN.finditer(text)]
        self.tokens.append(_Token("end", "", len(text)))
        self.index = self.depth = self.open_sums = 0
        self.positions: dict[str, int] = {}
        self.outside_sum: dict[str, int] = {}

    @property
    def next(self) -> _Token:
        return self.tokens[self.index]

    def fail(self, reason: str, token: _Token) -> NoReturn:
        raise _pointing_at(self.text, token.position, reason)

    def accept(self, *marks: str) -> str:
        text = self.next.text
        self.index += text in marks
        return text if text in marks else ""

    def expect(self, mark: str) -> None:
        token, previous = self.next, self.tokens[self.index - 1]
        if token.text == mark:
            self.index += 1
        elif token.kind in ("number", "name") or token.text == "(":
            self.fail(f"an operator is missing; to multiply, write {previous.text}*{token.text}", token)
        elif token.kind == "end":
            self.fail("a '(' is never closed", token)
        else:
            self.unexpected(token)

    def unexpected(self, token: _Token) -> NoReturn:
        hints = {
            **dict.fromkeys("[]{}", "use round brackets"),
            "|": "write abs(x)",
            "=": "give only the right-hand side",
            ",": "a decimal point is '.'",
            "\\": "a formula is plain text, not LaTeX",
            ".": "write functions bare, as exp(x)",
        }
        if token.kind == "end":
            self.fail("the formula ends too soon" if self.text else "the formula is empty", token)
        self.fail(f"unexpected {quoted(token.text)}" + (f"; {hints[token.text]}" if token.text in hints else ""), token)

    def sum(self) -> Node:
        terms = [self.product()]
        while mark := self.accept("+", "-"):
            terms.append(self.product() if mark == "+" else -self.product())
        return node("add", *terms) if len(terms) > 1 else terms[0]

    def product(self) -> Node:
        factors = [self.signed()]
        while mark := self.accept("*", "/"):
            factors.append(self.signed() if mark == "*" else node("inv", self.signed()))
        return node("mul", *factors) if len(factors) > 1 else factors[0]

    def signed(self) -> Node:
        self.depth += 1
        if self.depth > limits.FORMULA_DEPTH:
            self.fail(f"the formula is nested more than {limits.FORMULA_DEPTH} deep, which is the limit", self.next)
        if mark := self.accept("+", "-"):
            value = self.signed() if mark == "+" else -self.signed()
        else:
            value, token = self.atom(), self.next
            if self.accept("^", "**"):
                value = node("pow", value, self.signed())
                if _literal(value) == math.inf:
                    self.fail("this constant power is beyond the limit of 1e308", token)
        self.depth -= 1
        return value

    def atom(self) -> Node:
        token = self.next
        self.index += 1
        if token.kind == "number":
            if math.isinf(float(token.text)):
                self.fail("this number is beyond the limit of 1e308", token)
            return number(float(token.text))
        if token.text == "(":
            value = self.sum()
            self.expect(")")
            return value
        if token.kind != "name":
            self.unexpected(token)
        self.positions.setdefault(token.text, token.position)
        if self.accept("("):
            return self.call(token)
        if token.text in FUNCTIONS and self.next.kind in ("name", "number"):
            self.fail(f"write {token.text}({self.next.text})", token)
        if not self.open_sums:
            self.outside_sum.setdefault(token.text, token.position)
        return symbol(token.text)

    def call(self, token: _Token) -> Node:
        name = token.text
        if name not in FUNCTIONS and name not in self.internal:
            if len(name) == 1:
                self.fail(f"'{name}' is not a function; to multiply, write {name}*(...)", token)
            self.fail(
                f"unknown function {quoted(name)}{suggestion(_OTHER_SPELLINGS.get(name, name), FUNCTIONS)}", token
            )
        self.open_sums += name == "sum"
        args = [self.sum()]
        while self.accept(",", "|"):  # Stan writes normal_lpdf(y | mu, sigma)
            args.append(self.sum())
        self.expect(")")
        self.open_sums -= name == "sum"
        if name in FUNCTIONS and len(args) != FUNCTIONS[name][0].count(",") + 1:
            self.fail(f"write {name}({FUNCTIONS[name][0]}); {len(args)} argument(s) were given", token)
        return node(name, *args)


def _literal(value: Node) -> float:
    """The size of a number, or of a tower of powers of numbers; NaN for anything else."""
    if value.op != "pow":
        return value.number if value.op == "number" else math.nan
    try:
        return math.pow(abs(_literal(value.args[0])), _literal(value.args[1]))
    except (OverflowError, ValueError):
        return math.inf
