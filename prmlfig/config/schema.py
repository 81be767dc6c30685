"""Every setting, with its type, default and meaning. The JSON Schema for editors is derived from here."""

import codecs
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

from prmlfig import limits as most
from prmlfig.config.bases import BASES
from prmlfig.config.fields import (
    NUMERIC,
    FormulaText,
    Name,
    Number,
    Positive,
    Range,
    Section,
    Size,
    Support,
    Text,
    fault,
    listed,
    one_of,
    to_list,
    to_number,
)
from prmlfig.config.figures import KERNEL_FIGURES, LAPLACE_FIGURES, SERIES_FIGURES
from prmlfig.config.formats import ANIMATION_FORMATS, STILL_FORMATS
from prmlfig.config.presets import PRESETS
from prmlfig.config.settings import LISTS, SHORTHANDS
from prmlfig.dates import ORDERS
from prmlfig.errors import InputError, quoted
from prmlfig.transforms import TRANSFORMS

BASIS_TYPES = [*BASES, "formula"]
APPROXIMATION_NAMES = ["laplace", "variational", "factorized", "moments", "skew", "mixture"]
METHOD_NAMES = ["newton", "gd", "plain-newton"]
USUAL_ITERATIONS = 1000
USUAL_STEPS = 12
VIEWS = ["surface", "contour"]

StillFormat = Annotated[str, one_of(STILL_FORMATS)]
LaplaceFigure = Annotated[str, one_of([*LAPLACE_FIGURES, *SERIES_FIGURES, "all", "none"])]
KernelFigure = Annotated[str, one_of([*KERNEL_FIGURES, *SERIES_FIGURES, "all", "none"])]
ApproximationName = Annotated[str, one_of([*APPROXIMATION_NAMES, "all"])]
LaplaceAxis = Annotated[str, one_of(["function", "density", "energy", "predictive"])]
KERNEL_AXES = ["basis", "kernel", "equivalent", "samples", "predictive"]
KernelAxis = Annotated[str, one_of(KERNEL_AXES)]
KernelLabel = Annotated[str, one_of(["x", *KERNEL_AXES, *(f"x{i + 1}" for i in range(most.INPUTS))])]


class Style(Section):
    preset: Annotated[str, one_of(PRESETS)] = "screen"
    language: Annotated[str, one_of(["en", "ja"])] = "en"
    size: Size | None = Field(
        default=None, description="Width and height in inches; by default each figure has its own."
    )
    dpi: Annotated[int, Field(ge=20, le=2400), NUMERIC] | None = None
    font_size: Annotated[float, Field(ge=3, le=72), NUMERIC] | None = Field(default=None, description="In points.")
    line_width: Annotated[float, Field(ge=0.1, le=12), NUMERIC] | None = Field(
        default=None, description="Of a main curve, in points; other lines keep their proportion to it."
    )
    colors: dict[Annotated[str, one_of(["p", "q", *APPROXIMATION_NAMES[1:]])], str] = {}
    cmap: str | None = Field(
        default=None, description="A matplotlib colour map for surfaces, heat maps and families of curves."
    )


class Animation(Section):
    format: Annotated[str, one_of(ANIMATION_FORMATS)] = "gif"
    fps: Annotated[float, Field(ge=0.1, le=50), NUMERIC] | None = Field(
        default=None, description="10, or slower if short."
    )
    frames: Annotated[int, Field(ge=2, le=most.FRAMES), NUMERIC] = Field(default=60, description="At most this many.")
    hold: Annotated[float, Field(ge=0, le=50), NUMERIC] = Field(default=1.5, description="Seconds on the last frame.")
    loop: bool = True


def _path_or_columns(data: Any) -> Any:
    if isinstance(data, str):
        return data
    if not isinstance(data, Mapping) or not data:
        raise fault(f"expected the path of a CSV file, or columns such as {{x: [1, 2]}}; got {quoted(data)}")
    return {str(name): cells for name, cells in data.items()}


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name.replace("-", "_").replace("shift_jis", "cp932").removesuffix("_sig")
    except LookupError, ValueError:
        raise fault(f"unknown encoding {quoted(name)}; try utf-8, cp932 or cp1252") from None


class View(Section):
    type: Annotated[str, one_of(VIEWS)] = "surface"
    elevation: Annotated[float, Field(ge=-90, le=90), NUMERIC] | None = Field(
        default=None, description="In degrees: 26, and 35 to look into E's bowl."
    )
    azimuth: Number = -58
    scale: Annotated[str, one_of(["transformed", "original"])] = Field(
        default="transformed", description="Whether transformed variables get log or logit axes, if there are several."
    )


class Vary(Section):
    """One setting, over several values."""

    key: str = Field(description="A path, as --set takes it.")
    values: (
        Annotated[
            list[Any],
            Field(min_length=2, max_length=most.VALUES),
            BeforeValidator(lambda values: values.tolist() if isinstance(values, np.ndarray) else values),
        ]
        | None
    ) = None
    from_: Number | None = Field(default=None, alias="from")
    to: Number | None = None
    steps: Annotated[int, Field(ge=2, le=most.VALUES), NUMERIC] | None = None
    scale: Annotated[str, one_of(["linear", "log"])] = "linear"
    labels: list[Annotated[Text, BeforeValidator(str)]] | None = Field(default=None, description="One for each value.")
    figure: Annotated[list[str], Field(min_length=1, max_length=3), listed(str)] | None = Field(
        default=None, description="The picture that is repeated, or several side by side; none for the summary alone."
    )

    @model_validator(mode="after")
    def _has_values(self) -> Self:
        ends = (self.from_, self.to)
        if (
            (self.values is None) == (ends == (None, None))
            or (self.values is None and None in ends)
            or (self.values and self.steps)
        ):
            raise fault("give either values, or from and to, with steps")
        if self.scale == "log" and any(end is not None and end <= 0 for end in ends):
            raise fault("a log scale needs positive ends", "scale")
        if self.labels and len(self.labels) != len(self.values or range(self.steps or USUAL_STEPS)):
            raise fault("needs one for each value", "labels")
        return self


class Config(Section):
    """What both kinds share."""

    title: Text | None = Field(default=None, description="Replaces every figure's title; '' removes it.")
    caption: Text | None = Field(default=None, description="Replaces the small print under a figure; '' removes it.")
    style: Style = Field(default_factory=Style)
    formats: Annotated[list[StillFormat], Field(min_length=1), listed(StillFormat)] = ["png"]
    animation: Animation = Field(default_factory=Animation)
    view: View = Field(default_factory=View)
    vary: Vary | None = None
    data: Annotated[Any, PlainValidator(_path_or_columns, json_schema_input_type=str | dict[str, list[Any]])] = Field(
        default=None, description="A CSV file, relative to the config, or columns inline."
    )
    where: FormulaText | None = Field(default=None, description="The rows to use, as in age >= 18.")
    rows: Annotated[int, Field(ge=0), NUMERIC] | None = Field(default=None, description="Of those, the first so many.")
    missing: Annotated[str, one_of(["error", "drop", "keep"])] = "error"
    dates: Annotated[str, one_of([*ORDERS, "none"])] | None = Field(
        default=None, description="The order of day and month, if no row settles it; with none, no column is dates."
    )
    defaults: Literal["0.2.0"] | None = Field(
        default=None, description="Set when a result.json of that release is opened."
    )
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = Field(
        default=None, description="Of the CSV file."
    )


class Variable(Section):
    start: Number | None = None
    range: Range | None = Field(default=None, description="What the picture shows.")
    support: Support = Field(default=(-np.inf, np.inf), description="Where the density lives.")
    transform: Annotated[str, one_of(TRANSFORMS)] = "none"
    truth: Number | None = Field(default=None, description="The value that made the data, to be marked.")
    label: Text | None = None


class Optimizer(Section):
    method: Annotated[str, one_of(METHOD_NAMES)] = "newton"
    max_iter: Annotated[int, Field(ge=1, le=most.ITERATIONS), NUMERIC] = USUAL_ITERATIONS
    learning_rate: Positive = Field(default=0.5, description="η, for gd.")


Inputs = Annotated[list[Name], Field(min_length=1, max_length=2), listed(str)]


def _to_ranges(value: Any) -> Any:
    """One pair, or a list of them."""
    return value if isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple) else [value]


Ranges = Annotated[
    list[Range],
    Field(min_length=1, max_length=most.INPUTS),
    BeforeValidator(_to_ranges, json_schema_input_type=Range | list[Range]),
    PlainSerializer(lambda pairs: pairs[0] if len(pairs) == 1 else pairs),
]


CurvePart = Annotated[str, one_of(["band", "new", "draws"])]


class CurveSettings(Section):
    """What `predict` has in both kinds."""

    truth: FormulaText | None = Field(default=None, description="A curve in the input, to draw for comparison.")
    show: Annotated[list[CurvePart], listed(CurvePart)] | None = Field(
        default=None, description="What goes with the mean; by default the band, and a new point's if there is noise."
    )


class Predict(CurveSettings):
    formula: FormulaText = Field(description="The curve, over one or two columns.")
    x: Inputs | None = Field(default=None, description="The columns to draw against; by default those of the formula.")
    y: FormulaText | None = Field(default=None, description="The data to draw beside it.")
    noise: FormulaText | None = Field(default=None, description="A new point's sd about the curve.")
    range: Ranges | None = Field(default=None, description="Of x; by default the data's.")


def _without_none(names: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name not in ("", "none")]


class LaplaceConfig(Config):
    kind: Annotated[Literal["laplace"], one_of(["laplace"])] = "laplace"
    density: FormulaText | None = Field(default=None, description="f, not necessarily normalised.")
    log_density: FormulaText | None = Field(default=None, description="ln f, instead of density.")
    constants: dict[Name, Number] = {}
    define: dict[Name, FormulaText] = Field(default={}, max_length=most.DEFINITIONS, description="Named formulas.")
    variables: dict[Name, Variable] = {}
    latent: Annotated[list[Name], AfterValidator(_without_none), listed(str)] = Field(
        default=[], description="Indexed variables to integrate out."
    )
    predict: Predict | None = None
    approximations: Annotated[list[ApproximationName], Field(min_length=1), listed(ApproximationName)] = ["laplace"]
    seed: int = Field(default=0, ge=0, description="Of all sampling.")
    optimizer: Optimizer = Field(default_factory=Optimizer)
    grid: Annotated[int, Field(ge=5, le=most.GRID), NUMERIC] | None = Field(default=None, description="Points an axis.")
    figures: Annotated[list[LaplaceFigure], listed(LaplaceFigure)] | None = None
    pairs: Annotated[list[Name], Field(min_length=2, max_length=10), listed(str)] | None = Field(
        default=None, description="The variables that `pairs` shows; by default the six worst."
    )
    marginals: Annotated[list[Name], Field(min_length=1), listed(str)] | None = Field(
        default=None, description="What `marginals` shows; by default everything."
    )
    labels: dict[LaplaceAxis, Text] = Field(default={}, description="Labels of the vertical axes.")
    limits: dict[LaplaceAxis, Range] = Field(default={}, description="Limits of the vertical axes.")

    @model_validator(mode="after")
    def _one_formula(self) -> Self:
        if self.density is None and self.log_density is None:
            raise fault("a formula is needed: give density or log_density")
        if self.density is not None and self.log_density is not None:
            raise fault("give density or log_density, not both", "log_density")
        return self


class KernelSettings(Section):
    """What a basis and a kernel share."""

    xprime: Annotated[list[Number], Field(min_length=1, max_length=most.XPRIMES), listed(Number)] | None = None
    constants: dict[Name, Number] = {}
    label: Text | None = Field(default=None, description="The heading of its panels.")
    limits: dict[KernelAxis, Range] = Field(default={}, description="Limits of its vertical axes.")


class Basis(KernelSettings):
    type: Annotated[str, one_of(BASIS_TYPES)]
    n: Annotated[int, Field(ge=0, le=most.BASIS_FUNCTIONS), NUMERIC] | None = Field(
        default=None, description="21 if absent."
    )
    centres: Annotated[list[Number], Field(min_length=1, max_length=most.BASIS_FUNCTIONS), listed(Number)] | None = None
    constant: bool = Field(default=False, description="Add φ₀ = 1.")
    sigma: Positive | None = None
    normalized: bool | None = None
    slope: Number | None = None
    period: Positive | None = None
    origin: Number | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    scale: FormulaText | None = Field(default=None, description="A formula in n that multiplies its kernel.")
    formula: FormulaText | None = Field(default=None, description="φ in x, the index i = 1 … n, the centre mu, and n.")

    @model_validator(mode="before")
    @classmethod
    def _formula_implies_type(cls, given: Any) -> Any:
        return {"type": "formula", **given} if isinstance(given, Mapping) and "formula" in given else given

    @model_validator(mode="after")
    def _fits_type(self) -> Self:
        for name in sorted(self.model_fields_set):
            if not takes(self.type, name) and getattr(self, name) != {}:
                owners = " or ".join(other for other in BASIS_TYPES if takes(other, name))
                raise fault(f"a {self.type} basis has no {name}; it belongs to {owners}", name)
        if self.type == "formula" and self.formula is None:
            raise fault("a formula is needed, such as formula: sin(i*pi*x)")
        if self.n == 0 and not self.constant:
            raise fault("must be at least 1, or there is no function; with `constant: true` it may be 0", "n")
        if self.centres and self.n not in (None, len(self.centres)):
            raise fault(f"is {self.n}, but {len(self.centres)} centres are given", "n")
        return self

    @property
    def size(self) -> int:
        return len(self.centres) if self.centres else 21 if self.n is None else self.n

    @property
    def parameters(self) -> dict[str, Any]:
        defaults = BASES[self.type].parameters if self.type in BASES else {}
        return {
            name: default if getattr(self, name) is None else getattr(self, name) for name, default in defaults.items()
        }


def takes(basis_type: str, setting: str) -> bool:
    """Whether a basis of this type has this setting."""
    family = BASES.get(basis_type)
    if setting in ("formula", "constants"):
        return family is None
    if setting == "centres":
        return family is None or family.has_centres
    is_parameter = any(setting in other.parameters for other in BASES.values())
    return not is_parameter or (family is not None and setting in family.parameters)


class DirectKernel(KernelSettings):
    formula: FormulaText = Field(description="k in x and x'.")
    define: dict[Name, FormulaText] = Field(default={}, max_length=most.DEFINITIONS, description="Named parts of it.")


class Equivalent(Section):
    alpha: Positive | None = Field(default=None, description="The prior's precision: 0.01, or the fit's.")
    beta: Positive | None = Field(default=None, description="The noise's precision: 25, or the fit's.")
    inputs: Annotated[int, Field(ge=1, le=2000), NUMERIC] = 200
    heat_map: bool = True


class Samples(Section):
    count: Annotated[int, Field(ge=1, le=most.DRAWS), NUMERIC] = 5
    seed: int = Field(default=0, ge=0)


LogLambda = Annotated[float, Field(ge=-100, le=100), NUMERIC]


class Ensemble(Section):
    ln_lambda: Annotated[list[LogLambda], Field(min_length=1, max_length=most.LAMBDAS), listed(LogLambda)] | None = (
        Field(default=None, description="A row of panels for each ln(α/β); by default the fit's own.")
    )


class Fitted(Section):
    start: Number | None = None
    support: Support = Field(default=(-np.inf, np.inf), description="The values that it may take.")


def _number_or_formula(value: Any) -> Any:
    try:
        return to_number(value)
    except PydanticCustomError:
        return value


def _new_rows(at: Any) -> Any:
    return at.tolist() if isinstance(at, np.ndarray) and at.dtype.kind != "M" else at


class Regression(CurveSettings):
    """What is given is fixed, and what is left out maximises the evidence."""

    x: Annotated[list[Name], Field(min_length=1, max_length=most.INPUTS), listed(str)] | None = Field(
        default=None, description="The input columns; by default the first."
    )
    y: FormulaText | None = Field(default=None, description="By default the next column.")
    likelihood: Annotated[str, one_of(["gaussian", "bernoulli", "poisson"])] | None = Field(
        default=None, description="gaussian, unless y is two words, or only 0 and 1."
    )
    noise: Annotated[float | str, BeforeValidator(_number_or_formula)] | None = Field(
        default=None, description="Its sd, 1/√β: a number, a column, or a formula of columns and of names to fit."
    )
    alpha: Positive | None = Field(default=None, description="For a basis: the weights' prior precision.")
    mean: FormulaText | None = Field(default=None, description="The prior mean, given as the noise is.")
    at: Annotated[Any, AfterValidator(_new_rows)] = Field(
        default=None, description="Inputs, columns or a CSV file to predict."
    )


class KernelConfig(Config):
    kind: Annotated[Literal["kernel"], one_of(["kernel"])] = "kernel"
    range: Ranges | None = Field(default=None, description="Of x: the data's, or else [-1, 1].")
    variables: dict[Name, Fitted] = Field(default={}, description="Starts and bounds for names that are fitted.")
    predict: Regression | None = None
    overlay: bool = Field(default=False, description="Draw all kernels in one panel.")
    grid: Annotated[int, Field(ge=2, le=most.GRID), NUMERIC] | None = Field(default=None, description="201 if absent.")
    basis: Annotated[list[Basis], BeforeValidator(to_list)] = []
    kernel: Annotated[list[DirectKernel], BeforeValidator(to_list)] = []
    equivalent: Equivalent = Field(default_factory=Equivalent)
    ensemble: Ensemble = Field(default_factory=Ensemble)
    samples: Samples = Field(default_factory=Samples)
    figures: Annotated[list[KernelFigure], listed(KernelFigure)] | None = None
    labels: dict[KernelLabel, Text] = {}
    limits: dict[KernelAxis, Range] = Field(default={}, description="Limits of the vertical axes.")

    @model_validator(mode="after")
    def _has_columns(self) -> Self:
        if not (self.basis or self.kernel or self.data) or len(self.basis) + len(self.kernel) > most.COLUMNS:
            raise fault(f"give from 1 to {most.COLUMNS} bases and kernels in all, which is the limit", "basis")
        return self


KINDS: dict[str, type[LaplaceConfig | KernelConfig]] = {"laplace": LaplaceConfig, "kernel": KernelConfig}


Kind = TypeVar("Kind", bound=Section)


def validate[Kind: Section](kind: type[Kind], tree: dict[str, Any]) -> Kind:
    try:
        return kind.model_validate(tree)
    except ValidationError as errors:
        error = errors.errors()[0]
    key = (*(step for step in error["loc"] if step != "[key]"), *error.get("ctx", {}).get("key", ()))
    if error["type"] == "fault":
        raise InputError(error["msg"], key)
    if error["type"] == "missing":
        raise InputError("is needed", key)
    is_section = error["type"] in ("model_type", "dict_type")
    reason = "expected keys and values" if is_section else error["msg"].replace("Input ", "").replace("List ", "")
    limit = " (the limit)" if error["type"] in ("less_than_equal", "too_long", "string_too_long") else ""
    raise InputError(f"{reason}{limit}; got {quoted(error['input']).removesuffix('.0')}", key)


def json_schema() -> dict[str, Any]:
    schema = TypeAdapter(LaplaceConfig | KernelConfig).json_schema()
    sections = schema["$defs"]
    del sections["Basis"]["required"]  # a formula implies the type
    for properties in (sections[kind.__name__]["properties"] for kind in KINDS.values()):
        for name in properties.keys() & SHORTHANDS.keys():
            long = properties[name]
            short = sections["DirectKernel" if name == "kernel" else name.title()]["properties"][SHORTHANDS[name]]
            either = {"anyOf": [long.get("items", long), short]}
            properties[name] = {"anyOf": [long | {"items": either}, either]} if name in LISTS else either
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "prmlfig config", **schema}
