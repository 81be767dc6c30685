"""Text → expression.

formula = sum (("<" | "<=" | ">" | ">=" | "==" | "!=") sum)*
sum     = product (("+" | "-") product)*
product = signed (("*" | "/") signed)*
signed  = ("+" | "-") signed | atom (("^" | "**") signed)?
atom    = number | text | name
        | name "[" (name | number | text) "]"
        | name "(" formula ("," formula)* ")" | "(" formula ")"
"""

import math
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from prmlfig import limits
from prmlfig.errors import InputError, quoted, suggestion
from prmlfig.formula.distributions import DISTRIBUTIONS
from prmlfig.formula.functions import FUNCTIONS
from prmlfig.formula.graph import Node, multiply, node, number, symbol
from prmlfig.formula.primitives import COMPARISONS
from prmlfig.table import text_width

SHOWN_BEFORE, SHOWN_AFTER = 50, 30  # characters around a fault, which together fit a terminal's line

_LOOKALIKES = str.maketrans(
    dict(zip("−–—‐×·⋅∗÷′’‘、“”", "----****/''',\"\"")) | {"≤": "<=", "≦": "<=", "≥": ">=", "≧": ">=", "≠": "!="}
)
_SUPERSCRIPTS = re.compile("[⁺⁻]?[⁰¹²³⁴-⁹]+")
_TOKEN = re.compile(
    r"(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<name>[^\W\d]\w*'?)"
    r"""|(?P<text>"[^"\n]*"|(?<![)\]'])'[^'\n]*')|(?P<mark>\*\*|[<>=!]=|[-+*/^(),<>\[\]])|(?P<other>\S)"""
)
_DOTTED = re.compile(r"\w+(\.\w+)+\(?")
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
    positions: dict[Node, int]  # where each name, text and call first stands

    def error(self, reason: str, at: Node) -> InputError:
        return _pointing_at(self.text, self.positions.get(at, 0), reason)

    def fail(self, reason: str, at: Node) -> NoReturn:
        raise self.error(reason, at)


def parse(text: str, internal: Collection[str] = ()) -> Formula:
    """Parse a formula. `internal` names further functions, for the definitions in our own table."""
    limits.require(len(text), limits.FORMULA_LENGTH, "the formula's length in characters")
    parser = _Parser(normalize_text(text).strip(), internal)
    tree = parser.formula()
    parser.expect("")
    return Formula(parser.text, tree, parser.positions)


def _pointing_at(text: str, position: int, reason: str) -> InputError:
    before = text[:position].rpartition("\n")[2][-SHOWN_BEFORE:]
    after = text[position:].partition("\n")[0][:SHOWN_AFTER]
    line = "".join(char if char.isprintable() else " " for char in before + after)
    return InputError(f"{reason}\n  {line}\n  {' ' * text_width(before)}^")


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


class _Parser:
    def __init__(self, text: str, internal: Collection[str]) -> None:
        self.text, self.internal = text, internal
        self.tokens = [_Token(match.lastgroup or "", match[0], match.start()) for match in _TOKEN.finditer(text)]
        self.tokens.append(_Token("end", "", len(text)))
        self.index = self.depth = 0
        self.positions: dict[Node, int] = {}

    @property
    def next(self) -> _Token:
        return self.tokens[self.index]

    def fail(self, reason: str, token: _Token) -> NoReturn:
        raise _pointing_at(self.text, token.position, reason)

    def accept(self, *marks: str) -> str:
        text = self.next.text
        if text not in marks:
            return ""
        self.index += 1
        return text

    def expect(self, mark: str) -> None:
        token, previous = self.next, self.tokens[self.index - 1]
        if token.text == mark:
            self.index += 1
        elif token.text in ("and", "or"):
            self.fail(f"for '{token.text}', write (a > 0){'*' if token.text == 'and' else ' + '}(b > 0)", token)
        elif token.kind in ("number", "name") or token.text == "(":
            self.fail(f"an operator is missing; to multiply, write {previous.text}*{token.text}", token)
        elif token.kind == "end":
            self.fail(f"a '{'[' if mark == ']' else '('}' is never closed", token)
        else:
            self.unexpected(token)

    def unexpected(self, token: _Token) -> NoReturn:
        hints = {
            **dict.fromkeys("[]{}", "use round brackets"),
            **dict.fromkeys("\"'", "a quote is never closed"),
            "&": "for 'and', multiply: (a > 0)*(b > 0)",
            "|": "write abs(x)",
            "=": "give only the right-hand side; to compare, write ==",
            ",": "a decimal point is '.'",
            "\\": "a formula is plain text, not LaTeX",
            ".": "write functions bare, as exp(x)",
        }
        if token.kind == "end":
            self.fail("the formula ends too soon" if self.text else "the formula is empty", token)
        self.fail(f"unexpected {quoted(token.text)}" + (f"; {hints[token.text]}" if token.text in hints else ""), token)

    def formula(self) -> Node:
        """a < b < c means what it does in mathematics."""
        left, tests = self.sum(), []
        while mark := self.accept(*COMPARISONS):
            tests.append(node(mark, left, left := self.sum()))
        return multiply(*tests) if tests else left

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
            value = self.formula()
            self.expect(")")
            return value
        if token.kind == "text":
            return self.noted(node("text", name=" ".join(token.text[1:-1].split())), token)
        if token.kind != "name":
            self.unexpected(token)
        if (dotted := _DOTTED.match(self.text, token.position)) and not dotted[0].endswith("("):
            self.fail(f"a name has no dots; for the column {dotted[0]} write {dotted[0].replace('.', '_')}", token)
        if self.accept("("):
            return self.noted(self.call(token), token)
        if token.text in FUNCTIONS and self.next.kind in ("name", "number"):
            self.fail(f"write {token.text}({self.next.text})", token)
        name = self.noted(symbol(token.text), token)
        return self.noted(node("index", name, self.key(token)), token) if self.accept("[") else name

    def noted(self, value: Node, token: _Token) -> Node:
        self.positions.setdefault(value, token.position)
        return value

    def key(self, owner: _Token) -> Node:
        token, key = self.next, self.signed()
        if owner.text in FUNCTIONS and owner.text not in ("mean", "sd"):
            self.fail(f"use round brackets: {owner.text}(...)", owner)
        if key.op not in ("name", "number", "text") or (self.next.text != "]" and self.next.kind != "end"):
            self.fail(f'an index is one column, number or "text", as in {owner.text}[group]', token)
        self.expect("]")
        return key

    def call(self, token: _Token) -> Node:
        name = token.text
        if name not in FUNCTIONS and name not in self.internal:
            if len(name) == 1:
                self.fail(f"'{name}' is not a function; to multiply, write {name}*(...)", token)
            self.fail(f"unknown function {quoted(name)}{_function_advice(name)}", token)
        args = [self.formula()]
        while self.accept(",", "|"):  # Stan writes normal_lpdf(y | mu, sigma)
            args.append(self.formula())
        self.expect(")")
        if name in FUNCTIONS and len(args) != FUNCTIONS[name][0].count(",") + 1:
            self.fail(f"write {name}({FUNCTIONS[name][0]}); {len(args)} argument(s) were given", token)
        return node(name, *args)


def _function_advice(name: str) -> str:
    """A distribution is suggested only for its own name: the nearest other one would be a different model."""
    stem, _, suffix = name.lower().rpartition("_")
    is_distribution = suffix in ("lpdf", "lpmf", "lupdf", "lupmf", "lccdf", "lcdf", "cdf", "pdf", "pmf", "logpdf")
    kinds = ("lccdf",) if suffix == "lccdf" else () if suffix.endswith("cdf") else ("lpdf", "lpmf")
    family = (stem if is_distribution else name.lower()).replace("log_normal", "lognormal")
    same = [f"{family}_{kind}" for kind in kinds if f"{family}_{kind}" in DISTRIBUTIONS]
    if name in _OTHER_SPELLINGS or not (is_distribution or same):
        return suggestion(_OTHER_SPELLINGS.get(name, name), [known for known in FUNCTIONS if "_" not in known])
    return f"{f'; did you mean {same[0]!r}?' if same else '.'} The distributions are: {', '.join(DISTRIBUTIONS)}"


def _literal(value: Node) -> float:
    """The size of a number, or of a tower of powers of numbers; NaN for anything else."""
    if value.op != "pow":
        return value.number if value.op == "number" else math.nan
    try:
        return math.pow(abs(_literal(value.args[0])), _literal(value.args[1]))
    except OverflowError, ValueError:
        return math.inf
