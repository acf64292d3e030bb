"""To and from the native module, which speaks MessagePack and counts text in UTF-8 bytes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from . import _native
from ._text import well_formed
from .entries import Call, Entry, Query, Reference
from .errors import InputError
from .past import Selection
from .verdicts import Finding, Span

_T = TypeVar("_T")


def as_builtin(value: Any) -> Any:
    """What msgspec does not know: arrays, pydantic models, and subclasses of the built-in types."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, Mapping):
        return dict(value)
    return str.__str__(value) if isinstance(value, str) else str(value)


def as_json(value: Any, keep: tuple[type, ...] = ()) -> Any:
    """`value` as JSON's types, and those in `keep`."""
    try:
        return msgspec.to_builtins(value, enc_hook=as_builtin, str_keys=True, builtin_types=keep)
    except (RecursionError, TypeError) as error:
        raise InputError(f"the value cannot be kept as JSON: {error}") from None


def _as_number(value: Any) -> Any:
    # Anything else must not turn into its `str`, which would be screened in its place.
    if hasattr(value, "tolist") or isinstance(value, str):
        return as_builtin(value)
    raise TypeError(f"`{type(value).__name__}` is of no type that memsieve takes here")


def pack(value: Any) -> bytes:
    try:
        return msgspec.msgpack.encode(value, enc_hook=_as_number)
    except (OverflowError, TypeError, UnicodeEncodeError) as error:
        raise InputError(str(error)) from None


def call(target: _native.Guard | _native.Review, name: str, arguments: Any, result: type[_T]) -> _T:
    return msgspec.msgpack.decode(target.call(pack({name: arguments})), type=result)


def entry(given: Entry | str) -> Entry:
    if isinstance(given, str):
        return Entry(given)
    if not isinstance(given, Entry):
        raise TypeError(f"expected an Entry or a str, not `{type(given).__name__}`")
    return given if given.metadata is None else replace(given, metadata=as_json(given.metadata))


def entries(given: Iterable[Entry | str]) -> list[Entry]:
    if isinstance(given, str):
        raise TypeError("expected a list of entries, not one str")
    return [entry(one) for one in given]


def stored(given: Iterable[Entry | str]) -> list[Entry]:
    """One stored text with half of a surrogate pair must not make a whole read fail."""
    return [replace(one, text=well_formed(one.text)) for one in entries(given)]


def tool_call(given: Call) -> Call:
    if not isinstance(given, Call):
        raise TypeError(f"expected a Call, not `{type(given).__name__}`")
    return replace(given, arguments=as_json(given.arguments))


def query(given: Query | str) -> Query:
    return Query(given) if isinstance(given, str) else given


def selection(given: Selection) -> Any:
    """The host takes times as text."""
    if not isinstance(given, Selection):
        raise TypeError(f"expected a Selection, not `{type(given).__name__}`")
    return as_json(given)


def reference(given: Reference) -> Reference:
    return replace(given, memories=stored(given.memories), queries=[query(one) for one in given.queries])


def span_in_characters(text: bytes, span: Span) -> Span:
    return Span(*(len(text[:offset].decode(errors="ignore")) for offset in (span.start, span.end)))


def count_in_characters(findings: Sequence[Finding], text: str) -> None:
    encoded = text.encode()
    for finding in findings:
        finding.span = finding.span and span_in_characters(encoded, finding.span)
