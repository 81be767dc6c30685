"""result.json, as text."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """Strict JSON's types: a number that is not finite becomes null."""
    if isinstance(value, np.ndarray):
        return np.where(np.isfinite(value), value + 0.0, None).tolist()  # type: ignore[call-overload]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return plain(np.array(value)) if isinstance(value, float) else value


def to_json(result: Mapping[str, object]) -> bytes:
    """A key to a line."""
    lines = [
        f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False, allow_nan=False)}"
        for key, value in result.items()
    ]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode(errors="replace")
