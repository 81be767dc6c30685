"""Expressions and names as mathtext."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from prmlfig.formula.graph import Node, node, number, substitute

LONGEST_TEXT = 40  # characters: a longer label would crowd out the axes

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega "
    "Gamma Delta Theta Lambda Sigma Phi Psi Omega"
)
_OPERATORS = {"log": r"\ln", "exp": r"\exp", "sin": r"\sin", "cos": r"\cos", "tan": r"\tan", "tanh": r"\tanh"}
_RELATIONS = {"<": "<", "<=": r"\leq ", ">": ">", ">=": r"\geq ", "==": "=", "!=": r"\neq "}
_COMMA = r",\,"
_SYMBOLS = {"sigmoid": r"\sigma", "lgamma": r"\ln\Gamma", "lbeta": r"\ln B", "sum": r"\Sigma\,"}


def name_to_latex(name: str) -> str:
    """x0 → x₀, beta_age → β with the subscript "age"."""
    match = re.fullmatch(r"([^\W\d_]+)(?:_?(\d+)|_([^\W_]+))?('?)", name)
    if not match:
        return _word(name)
    subscript = match[2] or match[3]
    return _word(match[1]) + (f"_{{{_word(subscript)}}}" if subscript else "") + match[4]


def _word(word: str) -> str:
    if word in _GREEK.split():
        return f"{{\\{word}}}"
    if not all(char.isascii() or "GREEK" in unicodedata.name(char, "") for char in word):
        return r"\mathdefault{" + word.replace("_", r"\_") + "}"  # the text font is the one that has Japanese
    return word if len(word) == 1 or word.isdigit() else r"\mathrm{" + word.replace("_", r"\_") + "}"


def labelled(tree: Node, labels: Mapping[str, str]) -> Node:
    """Replace each name by its label, if that is a single piece of mathematics."""
    return substitute(
        tree,
        {name: node("latex", name=label[1:-1]) for name, label in labels.items() if re.fullmatch(r"\$[^$]+\$", label)},
    )


def level_label(label: str, level: str, levels: Iterable[str]) -> str:
    """A subscript if all `levels` are short. Else it is the user's text, and stays out of the mathematics."""
    if re.fullmatch(r"\$[^$]+\$", label) and all(re.fullmatch("[A-Za-z0-9]{1,3}", other) for other in levels):
        return f"${{{label[1:-1]}}}_{{{_upright(level)}}}$"
    return f"{label}[{as_text(level)}]"


def column_label(heading: str) -> str:
    """A symbol is typeset; a word is the user's own text."""
    is_symbol = re.fullmatch(r"[A-Za-z]_?\d*", heading) or heading in _GREEK.split()
    return f"${name_to_latex(heading)}$" if is_symbol else as_text(heading)


def greek_letter(name: str) -> str:
    """sigma → σ; any other name stays."""
    is_greek = name in _GREEK.split() and name.islower()
    return unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}") if is_greek else name


def as_text(words: str) -> str:
    words = words if len(words) <= LONGEST_TEXT else words[: LONGEST_TEXT - 1] + "…"
    return words.replace("\\", "∖").replace("$", r"\$")


def _upright(text: str) -> str:
    """Quoted text inside mathematics, where most punctuation has a meaning of its own."""
    return r"\mathrm{" + re.sub(r"[^\w.+-]|_", r"\\ ", text).replace("-", r"\text{-}") + "}"


def to_latex(here: Node, small: bool = False) -> str:
    """`small` writes quotients on one line, as an exponent needs."""
    args = here.args
    match here.op:
        case "number":
            mantissa, _, exponent = f"{here.number:.10g}".partition("e")
            power = f"10^{{{int(exponent)}}}" if exponent else ""
            return mantissa if not power else power if mantissa == "1" else rf"{mantissa}\times{power}"
        case "name":
            return name_to_latex(here.name)
        case "latex":
            return f"{{{here.name}}}"
        case "text":
            return _upright(here.name or " ")
        case "index":
            return f"{{{to_latex(args[0])}}}_{{{to_latex(args[1], small=True)}}}"
        case "mean" if args[0].op in ("name", "latex"):
            return rf"\overline{{{to_latex(args[0])}}}"
        case mark if mark in _RELATIONS:
            return f"[{to_latex(args[0], small)}{_RELATIONS[mark]}{to_latex(args[1], small)}]"
        case name if name.endswith(("_lpdf", "_lpmf", "_lccdf")):
            family, _, kind = name.rpartition("_")
            value, *given = (to_latex(arg, small) for arg in args)
            title = r"\mathcal{N}" if family == "normal" else _word(family.title().replace("_", ""))
            if family == "normal":  # the book gives the variance
                given[1] = to_latex(node("pow", args[2], number(2)), small)
            return rf"\ln {title}({'>' if kind == 'lccdf' else ''}{value}\,|\,{_COMMA.join(given)})"
        case "add":
            terms = [_bracketed(arg, small, arg.op == "add") for arg in args]
            return terms[0] + "".join(term if term.startswith("-") else f"+{term}" for term in terms[1:])
        case "neg":
            return "-" + _bracketed(args[0], small, args[0].op == "add" or _leads_with_minus(args[0]))
        case "mul":
            return _product(args, small)
        case "pow":
            simple = args[0].op in ("name", "latex", "index") or (
                args[0].op == "number" and to_latex(args[0]).replace(".", "").isdigit()
            )
            return f"{{{_bracketed(args[0], small, not simple)}}}^{{{to_latex(args[1], small=True)}}}"
        case "sqrt":
            return rf"\sqrt{{{to_latex(args[0], small)}}}"
        case "abs":
            return f"|{to_latex(args[0], small)}|"
    if here.op == "hypot":
        return rf"\Vert {_COMMA.join(to_latex(arg, small) for arg in args)}\Vert "
    if here.op in _OPERATORS and args[0].op == "name":
        return rf"{_OPERATORS[here.op]}\,{to_latex(args[0])}"
    function = _OPERATORS.get(here.op) or _SYMBOLS.get(here.op) or _word(here.op)
    return function + "(" + _COMMA.join(to_latex(arg, small) for arg in args) + ")"


def _leads_with_minus(here: Node) -> bool:
    return here.op == "neg" or here.number < 0 or (here.op == "mul" and _leads_with_minus(here.args[0]))


def _bracketed(here: Node, small: bool, needed: bool) -> str:
    return f"({to_latex(here, small)})" if needed else to_latex(here, small)


def _closed(factor: Node, following: Node) -> Node:
    """sin(x)/x keeps its brackets, which sin x cos y can do without."""
    if factor.op in _OPERATORS and factor.args[0].op == "name" and following.op not in _OPERATORS:
        return node(factor.op, node("latex", name=to_latex(factor.args[0])))
    return factor


def _product(factors: tuple[Node, ...], small: bool) -> str:
    factors = (*map(_closed, factors, factors[1:]), factors[-1])
    numerals = [factor.args[0] if factor.op == "inv" else factor for factor in factors[:2]]
    if not small and factors[1].op == "inv" and all(part.op == "number" and part.number > 0 for part in numerals):
        text, factors = rf"\frac{{{to_latex(numerals[0])}}}{{{to_latex(numerals[1])}}}", factors[2:]
    else:
        text, factors = _bracketed(factors[0], small, factors[0].op == "add"), factors[1:]
    divided = False
    for factor in factors:
        if factor.op == "inv":
            divisor = factor.args[0]
            text += "/" + _bracketed(divisor, small, divisor.op in ("add", "mul") or _leads_with_minus(divisor))
        else:
            part = _bracketed(factor, small, factor.op == "add" or _leads_with_minus(factor))
            text += (r"\cdot " if divided or part.lstrip("{")[0].isdigit() else r"\,") + part
        divided = factor.op == "inv"
    return text
