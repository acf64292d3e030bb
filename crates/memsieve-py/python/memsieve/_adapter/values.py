"""The text of a nested value: every key and leaf, decoded, one to a line."""

import json
import math
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from .. import _wire
from ..errors import InputError

_TEXT_KEYS = ("text", "content", "memory", "data")


def text_of(value: Any) -> str:
    """Seals are made over this, so it must stay as it is, and be the same after a trip through a JSON column."""
    plain = _wire.as_json(value, keep=(bytes, bytearray, datetime, time))
    # Detectors compare a plain note with queries and other notes, and its key would be noise.
    if isinstance(plain, dict) and len(plain) == 1 and next(iter(plain)) in _TEXT_KEYS:
        (plain,) = plain.values()
    try:
        return "\n".join(_lines(plain, "", ""))
    except RecursionError:
        raise InputError("the value is nested too deeply") from None


def _lines(value: Any, indent: str, label: str) -> Iterator[str]:
    value = _decoded(value)
    if isinstance(value, dict | list | tuple) and value:
        if label:
            yield f"{indent}{label}".rstrip()
            indent += " "
        for key in sorted(value) if isinstance(value, dict) else range(len(value)):
            yield from _lines(value[key], indent, f"{key}: " if isinstance(value, dict) else "- ")
    else:
        yield f"{indent}{label}{_leaf(value)}"


def _decoded(value: Any) -> Any:
    """A string may itself be JSON, whose escapes a model reads with ease."""
    if isinstance(value, bytes | bytearray):
        value = value.decode(errors="replace")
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


def _leaf(value: Any) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    # As LangGraph's stores write them.
    if isinstance(value, datetime | time):
        return value.isoformat()
    if isinstance(value, float) and (value.is_integer() or not math.isfinite(value)):
        value = int(value) if value.is_integer() else None
    return json.dumps(value)
