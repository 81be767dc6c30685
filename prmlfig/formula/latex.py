"""Expressions and names as mathtext."""

import re
import unicodedata

from prmlfig.formula.graph import Node

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega "
    "Gamma Delta Theta Lambda Sigma Phi Psi Omega"
)
_OPERATORS = {"log": r"\ln", "exp": r"\exp", "sin": r"\sin", "cos": r"\cos", "tan": r"\tan", "tanh": r"\tanh"}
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
        case "add":
            terms = [_bracketed(arg, small, arg.op == "add") for arg in args]
            return terms[0] + "".join(term if term.startswith("-") else f"+{term}" for term in terms[1:])
        case "neg":
            return "-" + _bracketed(args[0], small, args[0].op == "add" or _leads_with_minus(args[0]))
        case "mul":
            return _product(args, small)
        case "pow":
            simple = args[0].op == "name" or (args[0].op == "number" and to_latex(args[0]).replace(".", "").isdigit())
            return f"{{{_bracketed(args[0], small, not simple)}}}^{{{to_latex(args[1], small=True)}}}"
        case "sqrt":
            return rf"\sqrt{{{to_latex(args[0], small)}}}"
        case "abs":
            return f"|{to_latex(args[0], small)}|"
    if here.op in _OPERATORS and args[0].op == "name":
        return rf"{_OPERATORS[here.op]}\,{to_latex(args[0])}"
    function = _OPERATORS.get(here.op) or _SYMBOLS.get(here.op) or _word(here.op)
    return function + "(" + r",\,".join(to_latex(arg, small) for arg in args) + ")"


def _leads_with_minus(here: Node) -> bool:
    return here.op == "neg" or here.number < 0 or (here.op == "mul" and _leads_with_minus(here.args[0]))


def _bracketed(here: Node, small: bool, needed: bool) -> str:
    return f"({to_latex(here, small)})" if needed else to_latex(here, small)


def _product(factors: tuple[Node, ...], small: bool) -> str:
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
