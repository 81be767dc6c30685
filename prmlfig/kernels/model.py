"""From a kernel config to its kernels, fitted to its data if it has any."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from prmlfig import limits
from prmlfig.config.bases import BASES
from prmlfig.config.fields import is_a_file
from prmlfig.config.figures import KERNEL_FIGURES, FigureSpec
from prmlfig.config.schema import Basis, DirectKernel, Fitted, KernelConfig
from prmlfig.data.columns import Data
from prmlfig.errors import InputError, Key, blaming, counted, suggestion
from prmlfig.formula.latex import name_to_latex
from prmlfig.formula.parse import parse
from prmlfig.kernels.columns import adapted_to_inputs
from prmlfig.kernels.evidence import Evidence
from prmlfig.kernels.kernels import FEWEST_POINTS, BasisKernel, Kernel, PlaneKernel
from prmlfig.kernels.new_rows import NewRows, read_new_rows
from prmlfig.kernels.observations import Dataset, load_dataset
from prmlfig.kernels.priors import Features, Pairwise, Prior, basis_prior, count_inputs, direct_prior, input_names
from prmlfig.numerics import Array
from prmlfig.subject import Checked, Slips, require_no_slips

LARGEST = 1e100  # so that sums of products cannot overflow
FAR_FROM_THE_PRIOR = 10  # of its sds: y that is further from 0 on average cannot have come from it


@dataclass(frozen=True)
class Entry:
    """One basis or kernel of the config."""

    key: Key
    settings: Basis | DirectKernel
    prior: Prior
    evidence: Evidence | None  # with data

    @property
    def terms(self) -> list[str]:
        """Their labels, if the kernel is a sum."""
        return [label for label, _ in self.prior.terms] if isinstance(self.prior, Pairwise) else []


@dataclass(frozen=True)
class Model(Checked[KernelConfig]):
    config: KernelConfig  # with its range, its columns and any usual kernel filled in
    box: Array
    data: Data | None
    dataset: Dataset | None
    entries: list[Entry]
    at: NewRows | None

    @property
    def files_read(self) -> list[Path]:
        at = self.config.predict.at if self.config.predict else None
        return [*super().files_read, *([Path(str(at)).resolve()] if is_a_file(at) else [])]

    def stored_config(self) -> dict[str, Any]:
        """With the rows to predict in it, as its data are."""
        if not (self.at and self.config.predict):
            return super().stored_config()
        predict = self.config.predict.model_copy(update={"at": self.at.table.stored()})
        return replace(self, config=self.config.model_copy(update={"predict": predict}), at=None).stored_config()

    @property
    def unused_constants(self) -> list[tuple[Entry, str]]:
        """Those that no formula holds: --set gives a constant to every kernel, though it be meant for one."""
        texts = [*(entry.settings.formula for entry in self.entries), *(basis.scale for basis in self.config.basis)]
        texts += [*kernel.define.values() for kernel in self.config.kernel]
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
        evidences = [entry.evidence for entry in self.entries if entry.evidence]
        fitted = list(dict.fromkeys([*(*own.hyperparameters, *own.mean.names) for own in evidences]))
        for name in self.config.variables.keys() - set(fitted):
            known = suggestion(name, fitted) if fitted else "; nothing here is"
            slips["variables", name] = InputError(f"is not a name that is fitted{known}", ("variables", name))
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
                return "needs one input" if spec.variables[1] == 1 else "needs one or two inputs"
            if self.inputs < spec.variables[0]:
                return "needs several inputs"
            if spec.needs_data and not self.data:
                return "needs `data`"
            if name == "evidence" and not any(entry.evidence and entry.evidence.positive for entry in self.entries):
                return "needs something to be fitted, other than the names in `mean` and `noise`"
            if name in ("residuals", "relevance") and self.dataset and len(self.dataset.observations) < 2:
                return "needs two rows or more"
            if name == "components" and self.dataset and not self.dataset.has_varying_mean:
                return "" if any(entry.terms for entry in self.entries) else "needs a kernel that is a sum"
            if spec.needs_basis and not self.config.basis:
                return "needs a basis"
            if name == "link" and self.dataset and not self.dataset.observations.is_discrete:
                return "needs two classes, counts, or no data"
            if spec.varies_alpha and self.dataset and not self.dataset.has_noisy_rows:
                return "needs rows with Gaussian noise above 0"
            if spec.needs_truth and self.dataset and not self.dataset.truth:
                return "needs `predict.truth`, the curve that the data sets are drawn from"
            return ""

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
    given = len(config.predict.x or "x") if config.predict else 1
    if not (config.basis or config.kernel):
        config = config.model_copy(update={"kernel": [DirectKernel(formula=_usual_kernel(given))]})
    inputs = _count_inputs(config, given)
    dataset = load_dataset(config, inputs)
    if dataset:
        config = adapted_to_inputs(config, dataset.data.table, dataset.settings.x or [])
    spans = config.range or (dataset.spans if dataset else [(-1.0, 1.0)])
    if len(spans) not in (1, inputs):
        raise InputError(f"gives {len(spans)} ranges for {counted(inputs, 'input')}", ("range",))
    config = config.model_copy(update={"range": spans, "predict": dataset.settings if dataset else None})
    points, sizes = config.grid or FEWEST_POINTS, [basis.size for basis in config.basis] + [0] * len(config.kernel)
    if inputs == 2:
        limits.require(points, limits.GRID_2D, "the grid in two inputs", "grid")
    work = sum(points * max(points, size) for size in sizes)
    limits.require(work, limits.KERNEL_WORK, "the sum of grid × max(grid, n) over the bases and kernels", "grid")
    if dataset and dataset.settings.alpha is not None and not config.basis:
        raise InputError("is for a basis; for a kernel, write its size into the formula", ("predict", "alpha"))

    priors = []
    keyed: list[tuple[Key, Basis | DirectKernel]] = [(("basis", i), item) for i, item in enumerate(config.basis)]
    keyed += [(("kernel", i), item) for i, item in enumerate(config.kernel)]
    for key, settings in keyed:
        with blaming(*key):
            priors.append(
                basis_prior(settings, spans[0], bool(dataset))
                if isinstance(settings, Basis)
                else direct_prior(settings, inputs, bool(dataset))
            )
    dataset = dataset and _with_usual_mean(dataset, priors, config)
    entries = []
    for (key, settings), prior in zip(keyed, priors):
        with blaming(*key):
            entries.append(Entry(key, settings, prior, _evidence(prior, dataset, config) if dataset else None))
    with blaming("predict", "at"):
        at = (
            read_new_rows(dataset.settings.at, config, dataset) if dataset and dataset.settings.at is not None else None
        )
    box = np.array((spans * inputs)[:inputs]).T
    model = Model(config, box, dataset.data if dataset else None, dataset, entries, at)
    if not is_in_series:
        require_no_slips([model.slips])
    return model


def _usual_kernel(inputs: int) -> str:
    return "a^2*" + "*".join(f"rbf({name} - {name}', l{name[1:]})" for name in input_names(inputs))


def _count_inputs(config: KernelConfig, given: int) -> int:
    """A kernel in several inputs may leave out some of those that are `given`."""
    counts = {1} if config.basis else set()
    for index, kernel in enumerate(config.kernel):
        with blaming("kernel", index):
            counts.add(count_inputs(kernel))
    if 1 in counts and len(counts) > 1:
        raise InputError("kernels in several inputs cannot stand beside bases or kernels in one", ("kernel",))
    return 1 if 1 in counts else max(*counts, given)


def _with_usual_mean(dataset: Dataset, priors: Sequence[Prior], config: KernelConfig) -> Dataset:
    """Left out, it is fitted if anything else is. If nothing is, it is 0, which y must not belie."""
    data, alpha = dataset.observations, dataset.settings.alpha
    if dataset.settings.mean is not None or data.classes or not len(data):
        return dataset
    evidences = [Evidence(prior, data, alpha, dataset.mean, dataset.noise) for prior in priors]
    if any(evidence.hyperparameters for evidence in evidences):
        return dataset.with_fitted_mean(config)
    for evidence in evidences:
        variance = (
            evidence.split(np.zeros(0)).covariance.diagonal(data.x).mean() + evidence.typical_noise(np.zeros(0)) ** 2
        )
        if 0 < FAR_FROM_THE_PRIOR * np.sqrt(variance) < abs(average := data.residuals.mean()):
            reason = f"is needed, since y lies {abs(average) / variance**0.5:.0f} prior sds from 0 on average"
            raise InputError(
                f"{reason}. Give a number such as {average:.4g}, or a name to fit such as m", ("predict", "mean")
            )
    return dataset


def _evidence(prior: Prior, dataset: Dataset, config: KernelConfig) -> Evidence:
    data = dataset.observations
    if isinstance(prior, Features):
        limits.require(len(data) * prior.settings.size, limits.BASIS_WORK, "rows × n")
    elif kernel := Evidence(prior, data, None, dataset.mean, dataset.noise).matern_sum:
        limits.require(len(data) * kernel.size**2, limits.STATE_WORK, "rows × (Σ (ν + ½) over the Matérn terms)²")
    else:
        what = "the number of rows, for a kernel that is no basis and no sum of Matérn kernels with Gaussian noise,"
        limits.require(len(data), limits.KERNEL_ROWS, what)
    if name := min(set(prior.hyperparameters) & set(dataset.settings.x or []), default=""):
        raise InputError(f"'{name}' is a column, but a kernel calls its inputs x and x'", ("formula",))
    if dataset.settings.noise == 0:  # a row given twice then says nothing new
        data = data.take(np.sort(np.unique(np.column_stack([data.x, data.y]), axis=0, return_index=True)[1]))
    evidence = Evidence(prior, data, dataset.settings.alpha, dataset.mean, dataset.noise, config.variables)
    names = [*evidence.hyperparameters, *(dataset.mean.names if evidence.solves_mean else [])]
    if twice := min((name for name in names if names.count(name) > 1), default=""):
        what = "the weights' precision" if twice == "alpha" else "fitted in the mean or the noise"
        raise InputError(f"{twice} is {what}, so the formula needs another name", ("formula",))
    if evidence.hyperparameters and len(data) < 2:
        raise InputError(f"with {counted(len(data), 'row')} nothing can be fitted; give {', '.join(names)}")
    for index, name in enumerate(evidence.hyperparameters):
        own, is_positive = (
            config.variables.get(name, Fitted()),
            not evidence.signed.start <= index < evidence.signed.stop,
        )
        (low, high), key = own.support, ("variables", name)
        if is_positive and (high <= 0 or (own.start is not None and own.start <= 0)):
            raise InputError("is positive, so its start and its support must be too", key, is_placed=True)
        if own.start is not None and not low <= own.start <= high:
            raise InputError(f"starts at {own.start:g}, outside its support [{low:g}, {high:g}]", key, is_placed=True)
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
        if model.inputs > 1:
            return PlaneKernel("kernel", model.box, model.config.grid, xprimes[None], function)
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
    if model.inputs > 1 and len(xprimes) != model.inputs:
        raise InputError("in several inputs this is one point, as [0, 0.5]", ("xprime",))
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
