"""The types that settings are made of, each forgiving of how people type it."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import PydanticCustomError

from prmlfig import limits
from prmlfig.dates import match_date, read_dates
from prmlfig.errors import InputError, quoted, suggestion
from prmlfig.formula.graph import postorder, substitute
from prmlfig.formula.lower import PI
from prmlfig.formula.parse import normalize_text, parse
from prmlfig.formula.program import Program


def fault(reason: str, *key: str | int) -> PydanticCustomError:
    """An error for a validator to raise about the setting `key` below its own."""
    return PydanticCustomError("fault", "{reason}", {"reason": reason, "key": key})


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return {} if given is None else given
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in keys:
                if ":" in normalize_text(str(key)) or ")" in str(key):
                    raise fault("unknown key; write 'key: value' with a space, and quote a formula inside {...}", key)
                raise fault(f"unknown key{suggestion(key, keys)}", key)
        return {key: value for key, value in given.items() if value is not None}


def to_number(value: Any) -> Any:
    """Numbers as typed: 1e-3, −.5, ．５, .inf, 2*pi, 1/3. A date counts days since 1970, but 2000/4 is a quotient."""
    if isinstance(value, bool):
        raise fault(f"expected a number, got {value}")
    if not isinstance(value, str | date | np.datetime64):
        return value
    text = normalize_text(str(value)).strip()
    try:
        return float(text.lower().replace(".inf", "inf").replace("∞", "inf"))
    except ValueError:
        pass
    if text.count("/") != 1 and (day := _to_day(text)) is not None:
        return day
    try:
        tree = substitute(parse(text).tree, PI)
        if not tree.names and not any(here.op in ("mean", "sd", "text") for here in postorder(tree)):
            return float(Program(tree, [])(np.empty((1, 0)))[0])
    except InputError:
        pass
    raise fault(f"expected a number, got {quoted(value)}")


def to_number_or_date(value: Any) -> Any:
    """As `to_number`, where a date is to be expected, so that 2024/4 is April."""
    day = _to_day(normalize_text(value).strip()) if isinstance(value, str) else None
    return to_number(value) if day is None else day


def _to_day(text: str) -> float | None:
    """None for what is no date. With three parts it is no arithmetic either, so it is an error."""
    if not (match := match_date(text)):
        return None
    if np.isfinite(day := read_dates([text]).days[0]):
        return float(day)
    if "hour" in match.groupdict():
        raise fault(f"{quoted(text)} is not a date written as year-month-day, such as 2024-01-31")
    return None


def to_list(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in normalize_text(value).strip("[] ").split(",")]
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):  # full-width commas
        return to_list(value[0])
    return list(value) if isinstance(value, Iterable) and not isinstance(value, Mapping) else [value]


def is_a_file(at: object) -> bool:
    return isinstance(at, str) and at.lower().endswith((".csv", ".tsv", ".txt", ".dat"))


def to_numbers(value: Any, place: str) -> list[float]:
    try:
        return TypeAdapter(list[Number]).validate_python(to_list(value))
    except ValidationError:
        raise InputError(f"expected numbers, as in -1,0.5; got {quoted(value)}", place=place) from None


def _to_pair(value: Any) -> Any:
    items = to_list(value)
    if len(items) != 2:
        raise fault(f"expected two numbers, as [a, b]; got {quoted(value)}")
    return items


def _to_span(value: Any) -> Any:
    ends = _to_pair(value)
    return list(map(to_number_or_date, ends)) if all(match_date(str(end)) for end in ends) else ends


def _to_support(value: Any) -> Any:
    return [side * math.inf if bound is None else bound for side, bound in zip((-1, 1), _to_pair(value))]


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if not pair[0] < pair[1]:
        raise fault(f"the first number must be below the second; got [{pair[0]:g}, {pair[1]:g}]")
    return pair


def _drawable(pair: tuple[float, float]) -> tuple[float, float]:
    if not 1e-100 < pair[1] - pair[0] < 1e100 or pair[1] - pair[0] < 1e-11 * abs(pair[0]):
        raise fault(f"[{pair[0]!r}, {pair[1]!r}] is too wide or too narrow to draw")
    return pair


def _printable(text: str) -> str:
    text = text.removesuffix("\n")
    if any(char < " " and (char != "\n" or text[:i].count("$") % 2) for i, char in enumerate(text)):
        raise fault("holds a control character: in \"double quotes\" \\a, \\b and \\t are escapes; use 'single quotes'")
    if any(len(re.findall(r"(?<!\\)\$", line)) % 2 for line in text.split("\n")):
        raise fault("has a $ that nothing closes; for a dollar sign write \\$")
    return text


def pick(value: Any, names: Collection[str]) -> str:
    """The one of `names` that `value` spells, in any letter case."""
    spelt, known = normalize_text(str(value)).strip().lower(), {name.replace("_", "-"): name for name in names}
    if spelt.replace("_", "-") not in known:
        raise fault(f"unknown value {quoted(value)}{suggestion(spelt, names)}")
    return known[spelt.replace("_", "-")]


def one_of(names: Collection[str]) -> BeforeValidator:
    return BeforeValidator(lambda value: pick(value, names), json_schema_input_type=Literal[tuple(names)])


def listed(item: Any) -> BeforeValidator:
    """A list, which may also be given as one item or as a,b,c."""
    return BeforeValidator(to_list, json_schema_input_type=list[item] | item)


_NUMBER = BeforeValidator(to_number, json_schema_input_type=float | str)
_PAIR = BeforeValidator(_to_pair)


Number = Annotated[float, Field(allow_inf_nan=False), _NUMBER]
Positive = Annotated[float, Field(allow_inf_nan=False, gt=0), _NUMBER]
Bound = Annotated[float, _NUMBER, PlainSerializer(lambda x: x if math.isfinite(x) else str(x))]
Range = Annotated[
    tuple[Number, Number], BeforeValidator(_to_span), AfterValidator(_ascending), AfterValidator(_drawable)
]
Support = Annotated[tuple[Bound, Bound], BeforeValidator(_to_support), AfterValidator(_ascending)]
Inches = Annotated[float, Field(ge=2, le=100), BeforeValidator(to_number)]
Size = Annotated[tuple[Inches, Inches], _PAIR]
Text = Annotated[str, Field(max_length=limits.TEXT_LENGTH), AfterValidator(_printable)]
FormulaText = Annotated[str, Field(coerce_numbers_to_str=True), WithJsonSchema({"type": ["string", "number"]})]
Name = Annotated[str, AfterValidator(normalize_text)]
NUMERIC = BeforeValidator(to_number)
