"""What the host hands to a detector with each entry. History is fetched only when it is asked for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import msgspec

from ..entries import Entry, Query
from ..verdicts import SealStatus
from ._protocol import matrix
from .conversation import Conversation, Lineage
from .history import Queries, RecentWrite, RecentWrites
from .host import Host
from .neighbourhood import Neighbourhood
from .outcomes import NotCalibrated

BaselineT = TypeVar("BaselineT")
Moment = Literal["write", "read", "act", "audit"]


@dataclass(frozen=True)
class Context(Generic[BaselineT]):
    """The circumstances of one inspection.

    Its history is that of the entry's scope. The baseline and the calibration queries may serve other scopes too,
    so quote from them only what has the entry's own scope.
    """

    host: Host
    moment: Moment
    seal: SealStatus
    _baseline: BaselineT | None

    def baseline(self) -> BaselineT:
        """What `fit` learned. Before calibration, this makes the detector sit out."""
        if self._baseline is None:
            raise NotCalibrated
        return self._baseline

    def are_deleted(self, reference_entries: Iterable[Entry]) -> list[bool]:
        """Whether each of these reference entries has been deleted since calibration. Give each its text and `scope`.

        A detector whose baseline keeps texts must ask before it compares an entry with one, or quotes one.
        """
        return list(self.host._ask({"AreDeleted": list(reference_entries)}))

    def queries(self) -> Queries:
        """The scope's query history."""
        queries = self.host._ask("Queries")
        past, own_turn = (msgspec.convert(queries[part], list[Query]) for part in ("past", "own_turn"))
        return Queries(past, matrix(queries["vectors"]), own_turn)

    def recent_writes(self) -> RecentWrites:
        """The scope's latest writes, stopped ones too, without the entry itself."""
        recent = self.host._ask("RecentWrites")
        return RecentWrites(msgspec.convert(recent["writes"], list[RecentWrite]), matrix(recent["vectors"]))

    def recent_writes_without_vectors(self) -> list[RecentWrite]:
        """The same writes with no vectors. If no detector asks for those, the host need not embed every write."""
        return msgspec.convert(self.host._ask("RecentWritesWithoutVectors"), list[RecentWrite])

    def neighbourhood(self) -> Neighbourhood:
        """The entry's place among the others of its scope. Only an audit knows it, for the need `neighbourhood`."""
        return msgspec.convert(self.host._ask("Neighbourhood"), Neighbourhood)

    def conversation(self) -> Conversation:
        """What the model had seen before this write, read or call. It is empty if the caller named no conversation."""
        return msgspec.convert(self.host._ask("Conversation"), Conversation)

    def lineage(self) -> Lineage:
        """What the host has worked out about this write or call from its conversation."""
        return msgspec.convert(self.host._ask("Lineage"), Lineage)
