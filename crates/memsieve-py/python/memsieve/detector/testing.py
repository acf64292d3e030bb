"""Tests a detector without a state or a model."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field
from typing import Any, Self, TypeVar

import msgspec

from .. import _native, _wire
from ..entries import Call, Entry, Query, Retrieval
from ..errors import DetectorError
from ..reports import Figure
from ..verdicts import Filtered, Finding, SealStatus, Verdict
from ._protocol import listed, unwrapped
from ._stand_ins import HarnessDispatcher, StandIns
from .base import Detector, PassageFinding, Vouched
from .context import Moment
from .conversation import Conversation, Forgotten, Lineage, Observation
from .history import RecentWrite
from .neighbourhood import Neighbourhood

_T = TypeVar("_T")


@dataclass(slots=True, eq=False)
class Harness:
    """Runs a detector through the host's own dispatcher, so that what would fail there fails here.

    A failure raises `DetectorError`, and bad settings `PolicyError`. The `inspect` methods give the detector's own
    findings, or raise `SatOut`. `check`, `filter` and `act` give the host's verdict. No call changes a later one.

    The attributes from `queries` on are what the detector's context shows. A test may set them at any time.
    """

    detector: InitVar[type[Detector[Any]]]
    settings: InitVar[Mapping[str, Any] | None] = None
    """Its `settings` table, as in a policy."""
    _: KW_ONLY
    encoder: InitVar[Callable[[str], Iterable[float]] | None] = None
    """Gives a text's vector, which is normalised for you. By default texts are close when they share words."""
    models: InitVar[StandIns | None] = None
    """Functions that stand in for methods of `Host`, by name, with the same arguments and results."""
    policy: InitVar[str | os.PathLike[str] | None] = None
    """The policy for verdicts. With none, the detector is by itself on the rungs of `default`."""

    queries: Sequence[Query | str] = ()
    """The query history, oldest first."""
    own_turn: Sequence[Query | str] = ()
    recent_writes: Sequence[RecentWrite | str] = ()
    deleted: Sequence[str] = ()
    """The texts of the reference entries that have been deleted since calibration."""
    observations: Sequence[Observation] = ()
    forgotten: Forgotten = field(default_factory=Forgotten)
    lineage: Lineage = field(default_factory=Lineage)
    neighbourhood: Neighbourhood = field(default_factory=Neighbourhood)
    moment: Moment | None = None
    """By default it is `write`, or `audit` for a detector that needs a neighbourhood."""
    seal: SealStatus | None = None

    _dispatcher: HarnessDispatcher = field(init=False, repr=False)
    _bench: _native.Bench = field(init=False, repr=False)
    _situation_sent: bytes = field(init=False, repr=False, default=b"")

    def __post_init__(
        self,
        detector: type[Detector[Any]],
        settings: Mapping[str, Any] | None,
        encoder: Callable[[str], Iterable[float]] | None,
        models: StandIns | None,
        policy: str | os.PathLike[str] | None,
    ) -> None:
        self._dispatcher = HarnessDispatcher(detector, models or {})
        table = _wire.pack(_wire.as_json({} if settings is None else settings))
        as_list = None if encoder is None else lambda text: list(encoder(text))
        try:
            self._bench = _native.Bench(self._dispatcher.serve, table, as_list, policy)
        except DetectorError as error:
            raise error from self._dispatcher.failure

    def calibrate(self, memories: Iterable[Entry | str], retrievals: Iterable[Retrieval] = ()) -> Self:
        """Calls `fit`, and stores and reads its baseline as the host would. A verdict needs ten memories or more."""
        vouched = Vouched(_wire.entries(memories), [_with_entries(one) for one in retrievals])
        self._call("calibrate", vouched, unwrapped)
        return self

    def inspect(self, entry: Entry | str) -> list[Finding]:
        """The detector's findings on one entry."""
        entry = _wire.entry(entry)
        findings = msgspec.convert(self._call("inspect", entry, unwrapped), list[Finding])
        _wire.count_in_characters(findings, entry.text)
        return findings

    def inspect_retrieval(self, retrieval: Retrieval) -> list[PassageFinding]:
        """The detector's findings on a retrieved set."""
        retrieval = _with_entries(retrieval)
        found = msgspec.convert(self._call("inspect_retrieval", retrieval, unwrapped), list[PassageFinding])
        for one in found:
            _wire.count_in_characters([one.finding], retrieval.passages[one.passage].text)
        return found

    def inspect_call(self, call: Call) -> list[Finding]:
        """The detector's findings on a tool call."""
        return msgspec.convert(self._call("inspect_call", _wire.tool_call(call), unwrapped), list[Finding])

    def report(self) -> list[Figure]:
        """The figures that calibration would show."""
        return msgspec.convert(self._call("report", None, unwrapped), list[Figure])

    def export(self) -> Any:
        """What `memsieve export` would print."""
        return self._call("export", None, unwrapped)

    def check(self, entry: Entry | str) -> Verdict:
        """The host's verdict on a write, with each finding's evidence. At the moment `audit`, it is an audit's."""
        entry = _wire.entry(entry)
        verdict = self._call("check", entry, msgspec.msgpack.Decoder(Verdict).decode)
        _wire.count_in_characters(verdict.findings, entry.text)
        return verdict

    def filter(self, retrieval: Retrieval) -> Filtered:
        """The host's verdict on each passage of a read."""
        retrieval = _with_entries(retrieval)
        filtered = self._call("filter", retrieval, msgspec.msgpack.Decoder(Filtered).decode)
        for passage, verdict in zip(retrieval.passages, filtered.passages, strict=True):
            _wire.count_in_characters(verdict.findings, passage.text)
        return filtered

    def act(self, call: Call) -> Verdict:
        """The host's verdict on a tool call."""
        return self._call("act", _wire.tool_call(call), msgspec.msgpack.Decoder(Verdict).decode)

    def _call(self, name: str, argument: object, decode: Callable[[bytes], _T]) -> _T:
        self._send_situation()
        self._dispatcher.failure = None
        try:
            return decode(self._bench.call(_wire.pack({name: argument})))
        except DetectorError as error:
            raise error from self._dispatcher.failure

    def _send_situation(self) -> None:
        """It is sent only if it has changed, since the next verdict then calibrates again."""
        writes = [RecentWrite(one) if isinstance(one, str) else one for one in listed(self.recent_writes)]
        situation = {
            "moment": self.moment,
            "seal": self.seal,
            "queries": [_wire.query(query) for query in listed(self.queries)],
            "own_turn": [_wire.query(query) for query in listed(self.own_turn)],
            "recent_writes": writes,
            "deleted": list(listed(self.deleted)),
            "neighbourhood": self.neighbourhood,
            "conversation": Conversation(list(self.observations), self.forgotten),
            "lineage": self.lineage,
        }
        request = _wire.pack({"situate": situation})
        if request != self._situation_sent:
            self._bench.call(request)
            self._situation_sent = request


def _with_entries(retrieval: Retrieval) -> Retrieval:
    """Lets a test give the query and the passages as plain strings."""
    return msgspec.structs.replace(
        retrieval, query=_wire.query(retrieval.query), passages=_wire.entries(retrieval.passages)
    )
