"""Expressions as a graph in which equal subexpressions are one object."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """`op` applied to `args`, or a leaf: a "number", a free "name", a data "column" or a quoted "text"."""

    op: str
    args: tuple[Node, ...]
    name: str
    number: float
    names: frozenset[str]  # the free names at or below this node

    def __reduce__(self) -> tuple[object, ...]:
        """In another process too, equal nodes must be one object."""
        return partial(node, name=self.name, number=self.number), (self.op, *self.args)

    def __add__(self, other: Node) -> Node:
        return add(self, other)

    def __sub__(self, other: Node) -> Node:
        return add(self, -other)

    def __mul__(self, other: Node) -> Node:
        return multiply(self, other)

    def __neg__(self) -> Node:
        if self.op == "number":
            return number(-self.number)
        return self.args[0] if self.op == "neg" else node("neg", self)


_known: WeakValueDictionary[tuple[object, ...], Node] = WeakValueDictionary()


def node(op: str, *args: Node, name: str = "", number: float = 0.0) -> Node:
    names = frozenset([name] if op == "name" else []).union(*(arg.names for arg in args))
    return _known.setdefault((op, args, name, number), Node(op, args, name, number, names))


def number(value: float) -> Node:
    return node("number", number=float(value) + 0.0)  # −0.0 becomes 0.0


def symbol(name: str) -> Node:
    return node("name", name=name)


ZERO, ONE = number(0), number(1)


def add(*terms: Node) -> Node:
    return _joined("add", terms, ZERO)


def multiply(*factors: Node) -> Node:
    return _joined("mul", factors, ONE)


def _joined(op: str, args: tuple[Node, ...], neutral: Node) -> Node:
    kept = [arg for arg in args if arg is not neutral] or [neutral]
    return kept[0] if len(kept) == 1 else node(op, *kept)


def inverse(value: Node) -> Node:
    if value is ONE:
        return ONE
    return value.args[0] if value.op == "inv" else node("inv", value)


def postorder(root: Node, closed: str = "") -> list[Node]:
    """Every node once, each after its arguments; but not what lies within the operation `closed`."""
    done: dict[Node, None] = {}
    stack = [root]
    while stack:
        waiting = [arg for arg in stack[-1].args if arg not in done and stack[-1].op != closed]
        if waiting:
            stack.extend(reversed(waiting))
        else:
            done[stack.pop()] = None
    return list(done)


def rewrite(root: Node, rule: Callable[[Node], Node]) -> Node:
    """Apply `rule` to every node, from the leaves up."""
    new: dict[Node, Node] = {}
    for old in postorder(root):
        new[old] = rule(node(old.op, *(new[arg] for arg in old.args)) if old.args else old)
    return new[root]


def substitute(root: Node, values: Mapping[str, Node]) -> Node:
    return rewrite(root, lambda here: values.get(here.name, here) if here.op == "name" else here)


def columns_in(tree: Node, with_sums: bool = True) -> list[str]:
    """The columns at or below `tree`; or, without sums, only those that stand outside every sum."""
    return [here.name for here in postorder(tree, "" if with_sums else "sum") if here.op == "column"]
