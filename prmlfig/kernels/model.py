"""From a kernel config to its kernels, fitted to its data if it has any."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from prmlfig import limits
from prmlfig.config.bases import BASES
from prmlfig.config.figures import KERNEL_FIGURES, FigureSpec
from prmlfig.config.schema import Basis, DirectKernel, KernelConfig
from prmlfig.data.columns import Data
from prmlfig.errors import InputError, Key, blaming, counted
from prmlfig.formula.latex import name_to_latex
from prmlfig.formula.parse import parse
from prmlfig.kernels.evidence import Evidence
from prmlfig.kernels.kernels import FEWEST_POINTS, BasisKernel, Kernel, PlaneKernel
from prmlfig.kernels.observations import Dataset, load_dataset
from prmlfig.kernels.priors import Features, Pairwise, Prior, basis_prior, count_inputs, direct_prior
from prmlfig.numerics import Array
from prmlfig.subject import Checked, Slips, require_no_slips

LARGEST = 1e100  # so that sums of products cannot overflow
USUAL_KERNELS = {1: "a^2*rbf(x - x', l)", 2: "a^2*rbf(x1 - x1', l1)*rbf(x2 - x2', l2)"}  # for data alone


@dataclass(frozen=True)
class Entry:
    """One basis or kernel of the config."""

    key: Key
    settings: Basis | DirectKernel
    prior: Prior
    evidence: Evidence | None  # with data


@dataclass(frozen=True)
class Model(Checked[KernelConfig]):
    config: KernelConfig  # with its range, its columns and any usual kernel filled in
    box: Array
    data: Data | None
    dataset: Dataset | None
    entries: list[Entry]

    @property
    def unused_constants(self) -> list[tuple[Entry, str]]:
        """Those that no formula holds: --set gives a constant to every kernel, though it be meant for one."""
        texts = [*(entry.settings.formula for entry in self.entries), *(basis.scale for basis in self.config.basis)]
        mentioned = {*parse(text).tree.names for text in texts if text}
        return [(entry, name) for entry in self.entries for name in entry.settings.constants if name not in mentioned]

    @property
    def slips(self) -> Slips:
        """With data, the name that a constant was meant to fix would be fitted instead."""
        slips: Slips = {}
        for entry, name in self.unused_constants:
            if entry.evidence and (fitted := entry.evidence.hyperparameters):
                advice = f"set predict.{name}" if name in ("noise", "alpha") else f"fitted are {', '.join(fitted)}"
                slips["constants", name] = InputError(f"no formula uses it; {advice}", (*entry.key, "constants", name))
        return slips

    @property
    def idle(self) -> list[str]:
        return list(dict.fromkeys(f"No formula uses the constant {name}." for _, name in self.unused_constants))

    @property
    def inputs(self) -> int:
        return int(self.box.shape[1])

    @property
    def x(self) -> Array:
        return np.linspace(self.box[0, 0], self.box[1, 0], self.config.grid or FEWEST_POINTS)

    @property
    def usual_figures(self) -> list[str]:
        usual = [name for name, spec in KERNEL_FIGURES.items() if spec.is_default]
        return ["predictive"] if self.data else ["kernel"] if self.config.overlay else usual

    @property
    def usual_repeated(self) -> str:
        """The figure that a series repeats, unless it is told another."""
        return "predictive" if self.data else "kernel"

    @property
    def obstacles(self) -> dict[str, str]:
        def obstacle(name: str, spec: FigureSpec) -> str:
            if self.inputs > spec.variables[1]:
                return "needs one input"
            if spec.needs_data and not self.data:
                return "needs `data`"
            if name == "evidence" and not any(
                entry.evidence and entry.evidence.hyperparameters for entry in self.entries
            ):
                return "needs something to be fitted"
            return "needs a basis" if spec.needs_basis and not self.config.basis else ""

        return {name: obstacle(name, spec) for name, spec in KERNEL_FIGURES.items()}

    def texts(self) -> Iterator[tuple[Key, str | None]]:
        yield from super().texts()
        for entry in self.entries:
            names = [*entry.settings.constants, *entry.prior.hyperparameters]
            typeset = " ".join(f"${name_to_latex(name)}$" for name in names if not name.isascii())
            yield (*entry.key, "label"), typeset if entry.settings.label is None else entry.settings.label
        if dataset := self.dataset:
            words = " ".join([*dataset.headings, *(dataset.observations.classes or ())])
            yield ("data",), None if words.isascii() else words.replace("$", "")


def build_model(config: KernelConfig, is_in_series: bool = False) -> Model:
    if not (config.basis or config.kernel):
        usual = USUAL_KERNELS[len(config.predict.x or "x") if config.predict else 1]
        config = config.model_copy(update={"kernel": [DirectKernel(formula=usual)]})
    inputs = _count_inputs(config)
    dataset = load_dataset(config, inputs)
    spans = config.range or (dataset.spans if dataset else [(-1.0, 1.0)])
    if len(spans) > inputs:
        raise InputError("two ranges need a kernel in two inputs", ("range",))
    config = config.model_copy(update={"range": spans, "predict": dataset.settings if dataset else None})
    points, sizes = config.grid or FEWEST_POINTS, [basis.size for basis in config.basis] + [0] * len(config.kernel)
    if inputs == 2:
        limits.require(points, limits.GRID_2D, "the grid in two inputs", "grid")
    work = sum(points * max(points, size) for size in sizes)
    limits.require(work, limits.KERNEL_WORK, "the sum of grid × max(grid, n) over the bases and kernels", "grid")
    if dataset and dataset.settings.alpha is not None and not config.basis:
        raise InputError("is for a basis; for a kernel, write its size into the formula", ("predict", "alpha"))

    entries = []
    keyed: list[tuple[Key, Basis | DirectKernel]] = [(("basis", i), item) for i, item in enumerate(config.basis)]
    for key, settings in keyed + [(("kernel", i), item) for i, item in enumerate(config.kernel)]:
        with blaming(*key):
            prior = (
                basis_prior(settings, spans[0], bool(dataset))
                if isinstance(settings, Basis)
                else direct_prior(settings, inputs, bool(dataset))
            )
            entries.append(Entry(key, settings, prior, _evidence(prior, dataset) if dataset else None))
    model = Model(config, np.array((spans * 2)[:inputs]).T, dataset.data if dataset else None, dataset, entries)
    if not is_in_series:
        require_no_slips([model.slips])
    return model


def _count_inputs(config: KernelConfig) -> int:
    counts = {1} if config.basis else set()
    for index, kernel in enumerate(config.kernel):
        with blaming("kernel", index):
            counts.add(count_inputs(kernel))
    if len(counts) > 1:
        raise InputError("kernels in two inputs cannot stand beside bases or kernels in one", ("kernel",))
    return counts.pop()


def _evidence(prior: Prior, dataset: Dataset) -> Evidence:
    data = dataset.observations
    if isinstance(prior, Features):
        limits.require(len(data) * prior.settings.size, limits.BASIS_WORK, "rows × n")
    else:
        limits.require(len(data), limits.KERNEL_ROWS, "the number of rows, for a kernel that has no basis,")
    if name := min(
        set(prior.hyperparameters) & dataset.data.table.columns.keys() & set(dataset.settings.x or []), default=""
    ):
        raise InputError(f"'{name}' is a column, but a kernel calls its inputs x and x'", ("formula",))
    if dataset.settings.noise == 0:  # a row given twice then says nothing new
        data = data.take(np.sort(np.unique(np.column_stack([data.x, data.y]), axis=0, return_index=True)[1]))
    evidence = Evidence(prior, data, dataset.settings.alpha, dataset.settings.noise)
    if len(set(evidence.hyperparameters)) < len(evidence.hyperparameters):
        raise InputError("alpha is the weights' precision, so the formula needs another name", ("formula",))
    if evidence.hyperparameters and len(data) < 2:
        raise InputError(
            f"with {counted(len(data), 'row')} nothing can be fitted; give {', '.join(evidence.hyperparameters)}"
        )
    return evidence


def build_kernel(model: Model, entry: Entry, values: Array) -> Kernel | PlaneKernel:
    """With `values` for its free names."""
    prior, x = entry.prior, model.x
    with blaming(*entry.key):
        xprimes = _xprimes(entry.settings, model)
    if isinstance(prior, Features):
        features = _finite(lambda points: prior(points, values), "a basis function", entry.key)
        kernel: Kernel = BasisKernel.of(prior.settings.type, x, xprimes, features)
    else:
        function = _finite(lambda a, b: prior(a, b, values), "k", entry.key)
        if model.inputs == 2:
            return PlaneKernel("kernel", model.box, model.config.grid, xprimes.reshape(1, 2), function)
        kernel = Kernel("kernel", x, xprimes, function)
    is_open = entry.settings.xprime is None and entry.settings.formula is not None and not model.config.overlay
    return _with_telling_xprime(kernel, prior, values) if is_open else kernel


def _with_telling_xprime(kernel: Kernel, prior: Prior, values: Array) -> Kernel:
    """Seen from the origin, a term such as x·x′ is not there; then x′ moves aside."""
    x = kernel.x
    aside = replace(kernel, xprimes=x[:1] + 0.75 * (x[-1] - x[0]))
    if np.ptp(kernel.slices) < 1e-9 * np.ptp(aside.slices):
        return aside
    if isinstance(prior, Pairwise) and kernel.xprimes[0] == 0:
        variances = prior.diagonal(x[::20], values)
        if np.ptp(variances) > 1e-9 * np.abs(variances).max():
            return aside
    return kernel


def _xprimes(settings: Basis | DirectKernel, model: Model) -> Array:
    family = BASES.get(settings.type) if isinstance(settings, Basis) and not model.config.overlay else None
    low, high = model.box
    xprimes = np.array(settings.xprime or low + (family.xprime if family else 0.5) * (high - low)) + 0.0
    if model.inputs == 2 and len(xprimes) != 2:
        raise InputError("in two inputs this is one point, as [0, 0.5]", ("xprime",))
    for xprime, bottom, top in np.broadcast(xprimes, low, high):
        if not bottom <= xprime <= top:
            raise InputError(f"{xprime:g} lies outside the range [{bottom:g}, {top:g}]", ("xprime",))
    return np.asarray(xprimes)


def _finite(function: Callable[..., Array], what: str, key: Key) -> Callable[..., Array]:
    @np.errstate(all="ignore")
    def checked(x: Array, *others: Array) -> Array:
        values = function(x, *others)
        if (bad := ~(np.abs(values) < LARGEST)).any():
            how = "undefined" if np.isnan(values[bad][0]) else f"beyond the limit of {LARGEST:g}"
            at = ", ".join(f"{value:g}" for value in np.ravel(x[bad.any(axis=1).argmax()]))
            raise InputError(f"{what} is {how} at x = {at}; change it or the range", key)
        return values

    return checked
