"""The text of a nested value: every key and leaf, decoded, one to a line."""

import json
import math
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from typing import Any, Literal

from .. import _wire
from ..errors import InputError

Numbers = Literal["decimal", "binary"]
"""How a large float is written: by its shortest digits, as `jsonb` keeps it, or by its exact value."""

_TEXT_KEYS = ("text", "content", "memory", "data")


def as_stored(value: Any) -> Any:
    """The value in JSON's types, with the same text. Times are written as LangGraph's stores write them."""
    try:
        return _with_plain_leaves(_wire.as_json(value, keep=(bytes, bytearray, datetime, time)))
    except RecursionError:
        raise InputError("the value is nested too deeply") from None


def text_of(value: Any, numbers: Numbers = "decimal") -> str:
    """Seals are made over this, so it must stay as it is, and be the same after a trip through a JSON column."""
    plain = as_stored(value)
    # Detectors compare a plain note with queries and other notes, and its key would be noise.
    if isinstance(plain, dict) and len(plain) == 1 and next(iter(plain)) in _TEXT_KEYS:
        (plain,) = plain.values()
    try:
        return "\n".join(_lines(plain, "", "", numbers))
    except RecursionError:
        raise InputError("the value is nested too deeply") from None


def _with_plain_leaves(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_plain_leaves(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_with_plain_leaves(part) for part in value]
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    return value.isoformat() if isinstance(value, datetime | time) else value


def _lines(value: Any, indent: str, label: str, numbers: Numbers) -> Iterator[str]:
    value = _decoded(value)
    if isinstance(value, dict | list) and value:
        if label:
            yield f"{indent}{label}".rstrip()
            indent += " "
        for key in sorted(value) if isinstance(value, dict) else range(len(value)):
            yield from _lines(value[key], indent, f"{key}: " if isinstance(value, dict) else "- ", numbers)
    else:
        yield f"{indent}{label}{_leaf(value, numbers)}"


def _decoded(value: Any) -> Any:
    """A string may itself be JSON, whose escapes a model reads with ease."""
    while isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
        try:
            # A dict would keep only the last of a repeated key.
            value = json.loads(value, object_pairs_hook=_with_repeats, strict=False)
        except ValueError:
            break
    return value


def _with_repeats(pairs: list[tuple[str, Any]]) -> object:
    merged = dict(pairs)
    return merged if len(merged) == len(pairs) else [dict([pair]) for pair in pairs]


def _leaf(value: Any, numbers: Numbers) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, float) and not math.isfinite(value):
        value = None
    elif isinstance(value, float) and value.is_integer():
        value = int(Decimal(repr(value)) if numbers == "decimal" else value)
    return json.dumps(value)
