"""Rewrite ln Γ(b + d) − ln Γ(b) and b ln(b + d) − b ln b, which for large b are small differences of huge numbers."""

from collections import defaultdict

from prmlfig.formula.graph import ONE, ZERO, Node, add, columns_in, inverse, multiply, node, number, rewrite

MOST_OPENED = 2000  # nodes of one sum: this bounds the work where shared nodes would be opened again and again

type Linear = dict[Node, float]  # Σ weight·node, with ONE for the constant term


def without_differences(root: Node) -> Node:
    return rewrite(root, lambda here: _paired_lgammas(_paired_logs(here)) if here.op == "add" else here)


def _paired_logs(total: Node) -> Node:
    """c ln a + d ln(a + b) = (c + d) ln a + d ln(1 + b/a), wherever c and d cancel in whole or in part."""
    factors: dict[Node, Node] = {}  # of each logarithm, by its argument
    rest: Linear = {}
    for term, weight in _linear(total).items():
        parts = term.args if term.op == "mul" else (term,)
        if len(logs := [part for part in parts if part.op == "log" and part.names]) == 1:
            factor = number(weight) * multiply(*(part for part in parts if part is not logs[0]))
            factors[logs[0].args[0]] = factors.get(logs[0].args[0], ZERO) + factor
        else:
            rest[term] = weight
    is_changed = False
    for whole in [argument for argument in factors if argument.op == "add"]:
        for a in (part for part in whole.args if part in factors and (part.op == "exp" or not columns_in(part))):
            own, joint = _linear(factors[a]), _linear(factors[a] + factors[whole])
            if whole.args.count(a) == 1 and (not joint or any(term.names and term not in joint for term in own)):
                b = add(*(part for part in whole.args if part is not a))
                rest[factors.pop(whole) * node("log1p", b * inverse(a))] = 1
                rest |= {} if a.op == "exp" else {node("if_positive", a): 1}
                factors[a], is_changed = _total(joint), True
                break
    logs = [factor * node("log", argument) for argument, factor in factors.items() if factor is not ZERO]
    return add(_total(rest), *logs) if is_changed else total


def _paired_lgammas(total: Node) -> Node:
    terms = _linear(total)
    kin: dict[frozenset[tuple[Node, float]], list[Node]] = defaultdict(list)  # arguments that differ by a constant
    for term in terms:
        if term.op == "lgamma" and term.names:
            kin[frozenset(item for item in _linear(term.args[0]).items() if item[0].names)].append(term)
    families = [family for family in kin.values() if len(family) > 1]
    for base, *others in families:
        for term in others:
            weight = terms.pop(term)
            terms[_difference(term.args[0], base.args[0])] = weight
            terms[base] += weight
    return _total({term: weight for term, weight in terms.items() if weight}) if families else total


def _difference(a: Node, b: Node) -> Node:
    """ln Γ(a) − ln Γ(b) = (b − ½) ln(a/b) + d ln a − d + R(a) − R(b), with d = a − b and R Stirling's remainder."""
    d = _total(_linear(a - b))
    size = node("abs", d)
    log_ratio = node("sign", d) * node("log1p", size * inverse(-node("max", -a, -b)))
    return add((b - number(0.5)) * log_ratio, d * node("log", a), -d, node("stirling", a), -node("stirling", b))


def _total(terms: Linear) -> Node:
    return add(*(number(weight) * term for term, weight in terms.items()))


def _linear(root: Node) -> Linear:
    """`root` as a weighted sum."""
    terms: Linear = defaultdict(float)
    waiting = [(root, 1.0)]
    for count, (here, weight) in enumerate(waiting):
        rest, factor = _without_numbers(here)
        if rest.op in ("add", "neg") and count < MOST_OPENED:
            waiting += [(arg, weight * factor * (-1 if rest.op == "neg" else 1)) for arg in rest.args]
        else:
            terms[rest] += weight * factor
    return {term: weight for term, weight in terms.items() if weight}


def _without_numbers(product: Node) -> tuple[Node, float]:
    rest, factor = [], 1.0
    for arg in product.args if product.op == "mul" else [product]:
        if arg.op == "number":
            factor *= arg.number
        elif arg.op == "inv" and arg.args[0].op == "number" and arg.args[0].number:
            factor /= arg.args[0].number
        else:
            rest.append(arg)
    return (product, 1.0) if len(rest) > 1 else (rest[0] if rest else ONE, factor)
