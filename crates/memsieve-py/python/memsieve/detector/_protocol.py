"""The protocol's forms of needs, errors, arrays and spans.

NumPy is imported only where it is used, so that importing memsieve stays quick.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import msgspec

from ..errors import DetectorError
from ..verdicts import Span
from .needs import Classifier, LanguageClassifier, Model, NamedNeed, Need, Skimmer
from .outcomes import NotCalibrated, SatOut

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from .probes import Floats

_T = TypeVar("_T")


def packed_need(need: Need) -> object:
    match need:
        case Classifier(adapter):
            return {"classifier": adapter}
        case Skimmer(adapter):
            return {"skimmer": adapter}
        case LanguageClassifier(adapter):
            return {"language-classifier": adapter}
        case Model(name):
            return {"model": name}
    if need not in get_args(NamedNeed):
        known = ", ".join(map(repr, get_args(NamedNeed)))
        raise ValueError(f"unknown need {need!r}: use {known}, or a Classifier, Skimmer, LanguageClassifier or Model")
    return need


def unwrapped(result: bytes) -> Any:
    """The value in one of the SDK's results. Its error is raised."""
    match msgspec.msgpack.decode(result):
        case {"Ok": value}:
            return value
        case {"Err": "NotCalibrated"}:
            raise NotCalibrated
        case {"Err": {"SatOut": reason}}:
            raise SatOut(reason)
        case {"Err": {"Failed": message} | {"Panicked": message}}:
            raise DetectorError(_with_python_needs(message))
        case other:
            raise DetectorError(str(other))


def _with_python_needs(message: str) -> str:
    """The SDK names a need as Rust does: `Need::LanguageModel` for `"language-model"`."""

    def spelt(match: re.Match[str]) -> str:
        name, has_argument = match[1], match[2]
        return f"{name}(" if has_argument else '"' + re.sub(r"\B([A-Z])", r"-\1", name).lower() + '"'

    return re.sub(r"Need::(\w+)(\()?", spelt, message)


def listed(items: Iterable[_T]) -> list[_T]:
    # A string is an iterable of strings too, and each of its characters would count as a text.
    if isinstance(items, str):
        raise TypeError("expected a list, not one str")
    return list(items)


def matrix(packed: tuple[list[int], bytes]) -> Floats:
    import numpy

    shape, values = packed
    return numpy.frombuffer(values, "<f4").reshape(shape).astype(numpy.float32)


def array(packed: dict[str, Any], dtype: str = "float32") -> NDArray[Any]:
    import numpy

    return numpy.array(packed["data"], dtype).reshape(packed["dim"])


def tensor(packed: dict[str, Any]) -> NDArray[Any]:
    return array(packed["Float"]) if "Float" in packed else array(packed["Integer"], "int64")


def packed_tensor(values: ArrayLike) -> object:
    import numpy

    given = numpy.asarray(values)
    if given.dtype.kind not in "fiub":
        raise TypeError(f"a model takes floats or integers, not `{given.dtype}`")
    kind, dtype = ("Float", "float32") if given.dtype.kind == "f" else ("Integer", "int64")
    # `v` is the version of the format in which Rust's `ndarray` is serialised.
    return {kind: {"v": 1, "dim": given.shape, "data": given.astype(dtype).ravel().tolist()}}


def spans(text: str, in_bytes: list[dict[str, int]]) -> list[Span]:
    """Counts in characters, with one pass over the text however many tokens it has."""
    import numpy

    # The extra byte stands for the end of the text.
    is_first_byte = (numpy.frombuffer(text.encode() + b" ", numpy.uint8) & 0xC0) != 0x80
    character_at = numpy.cumsum(is_first_byte) - 1
    return [Span(int(character_at[span["start"]]), int(character_at[span["end"]])) for span in in_bytes]
