"""From a kernel config to its kernels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from prmlfig import limits
from prmlfig.config.schema import Basis, DirectKernel, KernelConfig
from prmlfig.errors import InputError, Key, blaming, suggestion
from prmlfig.formula.graph import Node, number, postorder, substitute, symbol
from prmlfig.formula.lower import PI
from prmlfig.formula.parse import parse
from prmlfig.formula.program import Program
from prmlfig.kernels.bases import BASES, Layout
from prmlfig.kernels.kernels import FEWEST_POINTS, BasisKernel, Kernel
from prmlfig.numerics import Array

SYNONYMS = {"μ": "mu", "xprime": "x'"}
LARGEST = 1e100  # so that sums of products cannot overflow


def build_kernels(config: KernelConfig) -> list[Kernel]:
    """One for each basis, then one for each formula."""
    x = np.linspace(*config.range, config.grid or FEWEST_POINTS)
    work = sum(len(x) * max(len(x), size) for size in [basis.size for basis in config.basis] + [0] * len(config.kernel))
    limits.require(work, limits.KERNEL_WORK, "the sum of grid × max(grid, n) over the bases and kernels", "grid")
    kernels = []
    groups: dict[str, Sequence[Basis | DirectKernel]] = {"basis": config.basis, "kernel": config.kernel}
    for group, entries in groups.items():
        for index, entry in enumerate(entries):
            with blaming(group, index):
                xprimes = _xprimes(entry, config.range)
                if isinstance(entry, Basis):
                    features = _finite(_features(entry, config.range), "a basis function", (group, index))
                else:
                    function = _finite(partial(_on_pairs, _program(entry, ["x", "x'"], {})), "k", (group, index))
            if isinstance(entry, Basis):
                kernel: Kernel = BasisKernel.of(entry.type, x, xprimes, features)
            else:
                kernel = Kernel("kernel", x, xprimes, function)
            if entry.xprime is None and entry.formula is not None:
                # Seen from the origin, a kernel such as x·x′ is flat.
                aside = replace(kernel, xprimes=x[:1] + 0.75 * (x[-1] - x[0]))
                kernel = aside if np.ptp(kernel.slices) < 1e-9 * np.ptp(aside.slices) else kernel
            kernels.append(kernel)
    return kernels


def _xprimes(entry: Basis | DirectKernel, span: tuple[float, float]) -> Array:
    family = BASES.get(entry.type) if isinstance(entry, Basis) else None
    xprimes = entry.xprime or [span[0] + (family.xprime if family else 0.5) * (span[1] - span[0])]
    for xprime in xprimes:
        if not span[0] <= xprime <= span[1]:
            raise InputError(f"{xprime:g} lies outside the range [{span[0]:g}, {span[1]:g}]", ("xprime",))
    return np.array([xprime + 0.0 for xprime in xprimes])


def _features(basis: Basis, span: tuple[float, float]) -> Callable[[Array], Array]:
    layout = Layout(basis.size, span, tuple(basis.centres or ()))
    program = _program(basis, ["x", "i", "mu"], {"n": number(layout.n)}) if basis.type == "formula" else None

    def features(x: Array) -> Array:
        if program:
            phi = _on_pairs(program, x, np.column_stack([np.arange(1, layout.n + 1), layout.centres]))
        else:
            phi = BASES[basis.type].function(x[:, None], layout, **basis.parameters)
        return np.column_stack([np.ones(len(x)), phi]) if basis.constant else phi

    return features


def _program(entry: Basis | DirectKernel, variables: Sequence[str], known: dict[str, Node]) -> Program:
    for name in entry.constants.keys() & {*variables, *known}:
        raise InputError("this name is taken", ("constants", name))
    known = known | PI | {name: number(value) for name, value in entry.constants.items()}
    with blaming("formula"):
        formula = parse(entry.formula or "")
        tree = substitute(formula.tree, {old: symbol(new) for old, new in SYNONYMS.items() if new in variables} | known)
        for name in sorted(tree.names - {*variables}):
            allowed = suggestion(name, [*variables, *(other for other in known if other != "π")])
            formula.fail(f"unknown name '{name}'{allowed}, and any under `constants`", symbol(name))
        for here in postorder(formula.tree):
            if here.op in ("sum", "mean", "sd", "index", "text"):
                formula.fail("a basis or a kernel is a formula in its inputs, and cannot use the data's columns", here)
        return Program(tree, variables)


def _on_pairs(program: Program, x: Array, others: Array) -> Array:
    """The formula at every x with every row of `others`. A removable gap, as in sin(x)/x, is filled with its limit."""
    limits.require(program.cost * len(x) * len(others), limits.FORMULA_WORK, "formula operations × points")
    others = others.reshape(len(others), -1)
    rows = []
    for block in np.array_split(x, 1 + len(x) * len(others) // 500_000):
        points = np.column_stack([np.repeat(block, len(others)), np.tile(others, (len(block), 1))])
        values = program(points)
        if (gaps := np.isnan(values)).any():
            nudge = np.eye(points.shape[1])[0] * 1e-7 * (np.abs(x).max() or 1)
            left, right = program(points[gaps] - nudge), program(points[gaps] + nudge)
            values[gaps] = np.where(np.isclose(left, right, rtol=1e-5, atol=1e-5), (left + right) / 2, np.nan)
        rows.append(values.reshape(len(block), len(others)))
    return np.concatenate(rows)


def _finite(function: Callable[..., Array], what: str, key: Key) -> Callable[..., Array]:
    @np.errstate(all="ignore")
    def checked(x: Array, *others: Array) -> Array:
        values = function(x, *others)
        if (bad := ~(np.abs(values) < LARGEST)).any():
            how = "undefined" if np.isnan(values[bad][0]) else f"beyond the limit of {LARGEST:g}"
            raise InputError(f"{what} is {how} at x = {x[bad.any(axis=1).argmax()]:g}; change it or the range", key)
        return values

    return checked
