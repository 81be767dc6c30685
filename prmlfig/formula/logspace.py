"""Rewrite ln u so that neither it nor its derivatives pass through a number that under- or overflows, or that
has lost its digits to a 1 beside it.
"""

import math
from collections.abc import Sequence
from functools import cache, reduce

from prmlfig.formula.graph import ONE, ZERO, Node, add, columns_in, inverse, multiply, node, number, rewrite
from prmlfig.numerics import LOG_ZERO

LARGEST_EXPONENT = 500  # its exponential leaves room for a large factor before floats overflow
SMALL_POWER = 12  # up to here a power stays a plain number, which keeps its derivatives right where its base is 0
# name: (F, a, b, c) such that name(x) = b·F(a·x) + c, where F(−z) = 1 − F(z) and log_F is a primitive
S_CURVES = {
    "sigmoid": ("sigmoid", 1.0, 1.0, 0.0),
    "ndtr": ("ndtr", 1.0, 1.0, 0.0),
    "tanh": ("sigmoid", 2.0, 2.0, -1.0),
    "erf": ("ndtr", math.sqrt(2), 2.0, -1.0),
}

type Scaled = tuple[Node, Node]  # (c, l) stands for c·exp(l)


def in_log_space(root: Node) -> Node:
    logs = _Logs()

    def rule(here: Node) -> Node:
        if here.op == "log1p" and logs.is_wide(here.args[0]):
            return logs.log(_recognise_sigmoids(ONE + here.args[0]))
        if here.op == "log":
            return logs.log(here.args[0])
        return logs.in_one_exponent(_recognise_sigmoids(here))

    return rewrite(root, rule)


def _recognise_sigmoids(u: Node) -> Node:
    """1 + eᶻ = 1/σ(−z), eᶻσ(−z) = σ(z) and 1 − F(z) = F(−z): the ways people spell out a logistic model."""
    if u.op == "inv":
        return inverse(u.args[0])
    if u.op == "mul":
        u = multiply(*u.args)
        if u.op == "mul" and len(u.args) == 2 and u.args[0].op == "exp":
            z = u.args[0].args[0]
            return node("sigmoid", z) if u.args[1] is node("sigmoid", -z) else u
    if u.op == "add" and len(u.args) == 2 and ONE in u.args:
        other = u.args[1] if u.args[0] is ONE else u.args[0]
        if other.op == "exp":
            return inverse(node("sigmoid", -other.args[0]))
        if other.op == "neg" and other.args[0].op in ("sigmoid", "ndtr"):
            return node(other.args[0].op, -other.args[0].args[0])
    return u


def _less_one(u: Node) -> Node | None:
    """t, if u is written as 1 + t."""
    if not (u.op == "add" and u.names and ONE in u.args):
        return None
    return add(*_without(u.args, ONE))


def _without(nodes: Sequence[Node], unwanted: Node) -> list[Node]:
    rest = list(nodes)
    rest.remove(unwanted)
    return rest


def _with_shares(factors: Sequence[Node]) -> Sequence[Node]:
    """The same product, with a/(a + b) as 1/(1 + b/a) and (a + b)/a as 1 + b/a, so that a small b keeps its digits."""
    for factor in factors:
        is_divisor = factor.op == "inv"
        total = factor.args[0] if is_divisor else factor
        for part in total.args if total.op == "add" else ():
            partner = part if is_divisor else inverse(part)
            is_never_zero = part.op == "exp" or not columns_in(part)  # a column may be 0 on whole rows
            if partner in factors and part.names and is_never_zero:
                ratio = ONE + add(*_without(total.args, part)) * inverse(part)
                return [inverse(ratio) if is_divisor else ratio, *_without(_without(factors, factor), partner)]
    return factors


def _may_be_near_one(u: Node) -> bool:
    return bool(_less_one(u)) or (u.op == "mul" and _with_shares(u.args) is not u.args)


def _is_small_power(u: Node) -> bool:
    return u.op == "pow" and u.args[1].op == "number" and abs(u.args[1].number) <= SMALL_POWER


def _can_overflow(u: Node) -> bool:
    if u.op in ("add", "neg", "inv"):
        return any(arg.op != u.op and _can_overflow(arg) for arg in u.args)
    return bool(u.names) and u.op in ("exp", "pow") and not _is_small_power(u)


class _Logs:
    """The rules, with their results remembered for one formula: shared nodes would else be visited exponentially."""

    def __init__(self) -> None:
        self.is_wide, self.signed_log, self.scaled = cache(self._is_wide), cache(self._signed_log), cache(self._scaled)

    def log(self, u: Node) -> Node:
        if u.op not in ("mul", "inv", "pow") and not self.is_wide(u):
            return node("log1p", excess) if (excess := _less_one(u)) else node("log", u)
        sign, log = self.signed_log(u)
        return log if sign is ONE else log + node("if_positive", sign)

    def _near_one(self, t: Node) -> Scaled | None:
        """The sign and the logarithm of 1 + t; None where t may cancel the 1, which `scaled_sum` does exactly.

        With t = c·eˡ, ln(1 + t) = m + ln(1 + c·eˡ⁻ᵐ + e⁻ᵐ − 1), where m is 0 until l is huge.
        """
        if not self.is_wide(t):
            return node("sign", ONE + t), node("log_abs1p", t)
        factor, log = self.scaled(t)
        if factor.op == "number" and factor.number > 0:
            return ONE, -node("log_sigmoid", -(log + number(math.log(factor.number))))
        if t.op not in ("mul", "pow", "inv") or (not factor.names and factor.op in ("number", "neg")):
            return None
        excess = node("max", log - number(LARGEST_EXPONENT), ZERO)
        rest = factor * node("exp", log - excess) + node("expm1", -excess)
        return node("sign", ONE + rest), excess + node("log_abs1p", rest)

    def in_one_exponent(self, u: Node) -> Node:
        """In tᵏ·eᵇ one factor can overflow while the other underflows, and in (1 + t)ⁿ the base can lose t."""
        is_product = u.op == "mul" and sum(_can_overflow(arg) for arg in u.args) > 1
        is_power = u.op == "pow" and not _is_small_power(u) and (self.is_wide(u.args[0]) or _may_be_near_one(u.args[0]))
        if not (is_product or is_power):
            return u
        factor, log = self.scaled(u)
        return factor * node("exp", log)

    def _is_wide(self, u: Node) -> bool:
        """Whether u may range over too many orders of magnitude for a float."""
        if u.op in ("add", "mul", "neg", "inv", "abs") or _is_small_power(u):
            return any(map(self.is_wide, u.args))
        return u.op in ("exp", "pow", *S_CURVES)

    def _signed_log(self, u: Node) -> Scaled:
        """(sign u, ln|u|). Signs are kept apart because (x − 1)(x − 2) is positive where neither factor is."""
        if u.op == "number" and u.number > 0:
            return ONE, number(math.log(u.number))
        if (excess := _less_one(u)) and (near_one := self._near_one(excess)):
            return near_one
        if u.op == "mul":
            signs, logs = zip(*map(self.signed_log, _with_shares(u.args)))
            return multiply(*signs), add(*logs)
        if u.op in ("neg", "inv", "abs", "pow"):
            sign, log = self.signed_log(u.args[0])
            if u.op == "pow":
                return ONE if sign is ONE else node("pow", sign, u.args[1]), u.args[1] * log
            if u.op == "abs":
                return ONE if sign is ONE else node("abs", sign), log
            return (-sign, log) if u.op == "neg" else (sign, -log)
        factor, log = self.scaled(u)
        return (ONE, log) if factor is ONE else (node("sign", factor), node("log", node("abs", factor)) + log)

    def _scaled(self, u: Node) -> Scaled:
        """u as c·exp(l), with c of ordinary size and free to be zero or negative."""
        if not self.is_wide(u) or u.op in ("tanh", "erf"):
            return u, ZERO
        if u.op == "exp":
            return ONE, u.args[0]
        if u.op in S_CURVES:
            return ONE, node(f"log_{u.op}", *u.args)
        if u.op == "add":
            return self.scaled_sum(u)
        if u.op == "mul":
            factors, logs = zip(*map(self.scaled, u.args))
            return multiply(*factors), add(*logs)
        if u.op == "pow" and not _is_small_power(u):
            return self.signed_log(u)
        factor, log = self.scaled(u.args[0])
        if u.op == "pow":
            return node("pow", factor, u.args[1]), u.args[1] * log
        return {"neg": (-factor, log), "inv": (inverse(factor), -log), "abs": (node("abs", factor), log)}[u.op]

    def scaled_sum(self, u: Node) -> Scaled:
        """Σ cᵢ exp(lᵢ) = exp(m) Σ cᵢ exp(lᵢ − m), where m is the largest lᵢ whose cᵢ is not zero."""
        by_log: dict[Node, Node] = {}
        for factor, log in self.terms(u):
            by_log[log] = by_log.get(log, ZERO) + factor
        if len(by_log) == 2 and ZERO in by_log:
            log = next(log for log in by_log if log is not ZERO)
            if by_log[log] is -by_log[ZERO]:  # c(eˡ − 1), which cancels near l = 0
                sign = node("sign", log)
                return by_log[ZERO] * sign * node("expm1", -(sign * log)), (ONE + sign) * number(0.5) * log
        present = [log if c.op == "number" and c.number else log + node("if_nonzero", c) for log, c in by_log.items()]
        largest = reduce(lambda a, b: node("max", a, b), present, number(LOG_ZERO))
        return add(*(factor * node("exp", log - largest) for log, factor in by_log.items())), largest

    def terms(self, u: Node) -> list[Scaled]:
        if u.op == "add" and self.is_wide(u):
            return [term for arg in u.args for term in self.terms(arg)]
        if u.op == "neg":
            return [(-factor, log) for factor, log in self.terms(u.args[0])]
        if u.op == "mul":
            moving = [arg for arg in u.args if arg.names or self.is_wide(arg)]
            if len(moving) == 1:
                constant = multiply(*(arg for arg in u.args if arg is not moving[0]))
                return [(constant * factor, log) for factor, log in self.terms(moving[0])]
        if u.op in S_CURVES:
            # F(z) = step(z) ± F(−|z|). The steps of a difference cancel exactly, and what is left is two tails.
            curve, stretch, height, offset = S_CURVES[u.op]
            z = number(stretch) * u.args[0]
            side = node("sign", z)
            step = number(height / 2) * (ONE + side) + number(offset)
            return [(step, ZERO), (number(-height) * side, node(f"log_{curve}", -(side * z)))]
        return [self.scaled(u)]
