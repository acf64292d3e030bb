"""What the host hands to a detector. History and models are fetched only when asked for."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import msgspec

from .. import _native, _wire
from ..entries import Origin, Query
from ..errors import DetectorError
from ..verdicts import SealStatus, Span
from .conversation import Conversation, Lineage

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    Matrix = NDArray[numpy.float32]

BaselineT = TypeVar("BaselineT")


class SatOut(Exception):
    """The detector has nothing to go on. The verdict names it, and `on_error` does not apply."""


@dataclass(frozen=True)
class Queries:
    past: list[Query]
    vectors: Matrix
    """One row for each of `past`. It has no columns unless the detector needs the encoder."""
    own_turn: list[Query]
    """Agents search with a message and then store it, so being close to these means nothing.

    An entry of origin `tool` or `document` is never that message, since an attacker can have someone search with it.
    """


@dataclass(frozen=True)
class RecentWrite:
    text: str
    origin: Origin
    source: str | None
    stopped: bool
    """Never learn from such a write."""
    score: float
    is_reference: bool


@dataclass(frozen=True)
class RecentWrites:
    writes: list[RecentWrite]
    vectors: Matrix


class Host:
    """The host's models and keys. Declare what you use in `Detector.needs`."""

    def __init__(self, asker: _native.Asker) -> None:
        self._asker = asker

    def embed(self, texts: Iterable[str]) -> Matrix:
        """One unit vector a text, as rows."""
        return _matrix(self._ask({"Embed": list(texts)}))

    def embed_windows(self, text: str) -> tuple[list[Span], Matrix]:
        """The overlapping windows that cover `text`, and a unit vector for each."""
        windows = self._ask({"EmbedWindows": text})
        return _spans(text, windows["spans"]), _matrix(windows["vectors"])

    def surprisal(self, text: str) -> tuple[list[Span], list[float]]:
        """The tokens of `text`, and how unexpected each is to the language model, in nats."""
        surprisal = self._ask({"Surprisal": text})
        return _spans(text, surprisal["tokens"]), surprisal["nats"]

    def relevance(self, query: str, passage: str) -> float:
        """The log-odds that `passage` is what `query` looks for."""
        return float(self._ask({"Relevance": {"query": query, "passage": passage}}))

    def answer(self, question: str, passage: str) -> tuple[Span, float] | None:
        """The words of `passage` that best answer `question`, and the reader's confidence."""
        excerpt = self._ask({"Read": {"question": question, "passage": passage}})
        return (_spans(passage, [excerpt["span"]])[0], excerpt["confidence"]) if excerpt else None

    def entailment(self, premise: str, hypothesis: str) -> dict[str, float]:
        """The log-probabilities of `entails`, `neutral` and `contradicts`."""
        return dict(self._ask({"Entailment": {"premise": premise, "hypothesis": hypothesis}}))

    def keyed_draws(self, purpose: str, items: Iterable[int]) -> list[float]:
        """For each item, a number in [0, 1) that nobody without the deployment's key can predict."""
        return list(self._ask({"KeyedDraws": {"purpose": purpose, "items": list(items)}}))

    def _ask(self, question: object) -> Any:
        ((outcome, tagged),) = msgspec.msgpack.decode(self._asker.ask(_wire.pack(question))).items()
        ((kind, answer),) = tagged.items()
        if outcome == "Err":
            raise SatOut(answer) if kind == "SatOut" else DetectorError(answer)
        return answer


@dataclass(frozen=True)
class Context(Generic[BaselineT]):
    """The circumstances of one inspection. All history in it is from the entry's own scope."""

    host: Host
    moment: Literal["write", "read", "act", "audit"]
    seal: SealStatus
    _baseline: BaselineT | None

    def baseline(self) -> BaselineT:
        """What `fit` learned. Before calibration, this makes the detector sit out."""
        if self._baseline is None:
            raise SatOut("not calibrated")
        return self._baseline

    def queries(self) -> Queries:
        queries = self.host._ask("Queries")
        past, own_turn = (msgspec.convert(queries[part], list[Query]) for part in ("past", "own_turn"))
        return Queries(past, _matrix(queries["vectors"]), own_turn)

    def recent_writes(self) -> RecentWrites:
        recent = self.host._ask("RecentWrites")
        return RecentWrites(msgspec.convert(recent["writes"], list[RecentWrite]), _matrix(recent["vectors"]))

    def conversation(self) -> Conversation:
        """What the model had seen before this write, read or call. It is empty if the caller named no conversation."""
        return msgspec.convert(self.host._ask("Conversation"), Conversation)

    def lineage(self) -> Lineage:
        """What the host has worked out about this write or call from its conversation."""
        return msgspec.convert(self.host._ask("Lineage"), Lineage)


def _matrix(packed: tuple[list[int], bytes]) -> Matrix:
    # Only here, so that importing memsieve stays quick.
    import numpy

    shape, values = packed
    return numpy.frombuffer(values, "<f4").reshape(shape).astype(numpy.float32)


def _spans(text: str, spans: list[dict[str, int]]) -> list[Span]:
    encoded = text.encode()
    return [_wire.span_in_characters(encoded, Span(**span)) for span in spans]
