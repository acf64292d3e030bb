"""What is kept with a held entry, so that it can be put into its store later."""

import json
from typing import Any

from .. import _wire

_AS_TEXT = "memsieve_json"


def packed(record: dict[str, Any]) -> Any:
    """The state keeps whole numbers of up to 64 bits. A record with a longer one is kept as text."""
    plain = _wire.as_json(record)
    if _AS_TEXT in plain or _has_long_number(plain):
        return {_AS_TEXT: json.dumps(plain)}
    return plain


def unpacked(metadata: dict[str, Any]) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(metadata[_AS_TEXT]) if _AS_TEXT in metadata else metadata
    return record


def _has_long_number(plain: Any) -> bool:
    waiting = [plain]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list | tuple):
            waiting += value
        elif isinstance(value, int) and not -(1 << 63) <= value < 1 << 64:
            return True
    return False
