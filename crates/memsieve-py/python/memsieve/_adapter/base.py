"""The part of an adapter that no framework shapes: screening writes, delivering and adopting."""

import json
import logging
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from .. import _wire
from .._text import well_formed
from ..entries import Call, Entry, Origin, Query, StoredMemory, Vector, least_trusted
from ..errors import InputError
from ..guard import Guard
from ..reports import Adoption
from ..review import Delivery
from ..verdicts import Verdict
from . import activity
from .access import Access, CannotFetchError, Row
from .adoption import Adopter, OnProgress
from .labels import check_origin, current_labels
from .owners import is_anothers, own_rows
from .plan import Plan, Step, arun, callback, method, run
from .records import packed
from .seal_check import SealCheck
from .stopped import OnStop, Stopped, WriteStopped

_T = TypeVar("_T")
_log = logging.getLogger("memsieve")


def content_id(*parts: object) -> str:
    """An id that a retry shares, for frameworks that draw a new one each time."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(_wire.as_json(parts), sort_keys=True)))


def stored_memory(passage: Entry) -> StoredMemory:
    return StoredMemory(well_formed(passage.text), passage.seal)


def replaced(passage: Entry | None) -> StoredMemory | None:
    """The memory that a write takes the place of. It matters only in a conversation."""
    return stored_memory(passage) if passage and current_labels().conversation else None


class Adapter(ABC):
    def __init__(
        self, guard: Guard, name: str, origin: Origin | None, on_stop: OnStop | None, space: str | None
    ) -> None:
        check_origin(origin)
        if not isinstance(guard, Guard):
            raise TypeError(f"the second argument must be a memsieve.Guard, not `{type(guard).__name__}`")
        if not (on_stop is None or callable(on_stop)):
            raise TypeError("`on_stop` must be a function")
        if not name:
            raise InputError("the store needs a `name`, under which its released entries wait for it")
        self.guard, self.name = guard, name
        self._origin, self._on_stop, self._space = origin, on_stop, space
        self._seal_check = SealCheck()

    def deliver(self) -> int:
        """Stores the entries that were let through since they were held, and counts them. Reads and writes do it too."""
        return run(self._deliver())

    async def adeliver(self) -> int:
        return await arun(self._deliver())

    def confirm(self, held: str, scope: str | None) -> None:
        """Takes a user's yes to a challenge, and stores the entry. `scope` is that user's."""
        run(self._confirm(held, scope))

    async def aconfirm(self, held: str, scope: str | None) -> None:
        await arun(self._confirm(held, scope))

    def decline(self, held: str, scope: str | None) -> None:
        """Takes a user's no to a challenge."""
        self.guard.review.decline(held, scope)

    async def adecline(self, held: str, scope: str | None) -> None:
        await self.guard.review.adecline(held, scope)

    @abstractmethod
    def _store(self, delivery: Delivery) -> Plan[None]:
        """Puts an entry under its key. It may be there already, if a process died before acknowledging it."""

    @abstractmethod
    def _embed(self, text: str, is_query: bool) -> Step:
        """The store's own embedding of a text."""

    def _confirm(self, held: str, scope: str | None) -> Plan[None]:
        yield method(self.guard.review, "confirm", held, scope)
        yield from self._deliver()

    def _deliver(self) -> Plan[int]:
        count = 0
        while delivery := (yield method(self.guard.review, "next_delivery", self.name)):
            yield from self._store(delivery)
            yield method(self.guard.review, "acknowledge", delivery.held)
            count += 1
        return count

    def _place_for(self, access: Access[Row], delivery: Delivery) -> Plan[tuple[str, Row | None]]:
        """The key for a delivery, and the row under it. Another scope may have taken its own while it was held."""
        for key in (delivery.key, content_id(delivery.held)):
            try:
                rows = yield from access.fetch([key])
            except CannotFetchError:
                rows = []
            if not any(is_anothers(access.passage_of(row), delivery.entry.scope) for row in rows):
                return key, next(iter(rows), None)
        raise InputError(f"other scopes have taken the ids for the released entry {delivery.held}")

    def _catch_up(self) -> Plan[None]:
        """An entry that the store refuses must not fail the call that happened to come next."""
        try:
            yield from self._deliver()
        except Exception:  # noqa: BLE001
            _log.exception("could not deliver a released entry to %r; it is tried again in a minute", self.name)

    def _vector(self, text: str | None, *, is_query: bool = False, known: Any = None) -> Plan[Vector | None]:
        if self._space is None or not (text and text.strip()):
            return None
        return Vector(self._space, (yield self._embed(text, is_query)) if known is None else known)

    def _given_origin(self) -> Origin | None:
        return current_labels().origin or self._origin

    def _origin_of_write(self) -> Origin:
        labels = current_labels()
        if labels.conversation and not labels.origin:
            # The model may have written it, so the adapter's own origin must not spare it attribution.
            return least_trusted(self._origin or "agent", "agent")
        return self._given_origin() or "document"

    def _id_for(self, *content: object, origin: Origin | None = None) -> str:
        """The id of a write whose store will draw one. With the origin in it, no copy takes a more trusted one's place."""
        return content_id(origin or self._origin_of_write(), *content)

    def _entry(
        self, text: str, id: str, scope: str | None, record: dict[str, Any], origin: Origin | None = None, **more: Any
    ) -> Entry:
        """A write. `record` is what `_store` needs and gets from `unpacked`, and nothing in it has a say in the labels."""
        labels = current_labels()
        return Entry(
            text,
            id,
            origin or self._origin_of_write(),
            scope,
            labels.source,
            labels.turn,
            destination=self.name,
            metadata=packed(record),
            conversation=labels.conversation,
            conversation_scope=labels.conversation_scope,
            **more,
        )

    def _screen(self, entries: Sequence[Entry], stopped: list[Stopped]) -> Plan[list[str | None]]:
        """A seal for each admitted entry. The others are added to `stopped`."""
        verdicts: list[Verdict] = (yield method(self.guard, "check_all", entries)) if entries else []
        refused = [Stopped(*pair) for pair in zip(entries, verdicts, strict=True) if not pair[1].is_admitted]
        stopped += refused
        activity.record(stopped=refused)
        return [verdict.seal for verdict in verdicts]

    def _screens_deletions(self) -> bool:
        """Only the model's deletions are screened. The user and the operator may delete what they like."""
        return current_labels().conversation is not None and self._origin_of_write() not in ("user", "operator")

    def _may_delete(self, memory: Entry, stopped: list[Stopped]) -> Plan[bool]:
        """Takes the memory as a passage, with its scope and seal. If it must stay, it is added to `stopped`."""
        labels = current_labels()
        call = Call(
            "delete_memory",
            scope=memory.scope,
            conversation=labels.conversation,
            conversation_scope=labels.conversation_scope,
            deletes=stored_memory(memory),
        )
        verdict: Verdict = yield method(self.guard, "act", call)
        refused = [] if verdict.is_admitted else [Stopped(memory, verdict)]
        stopped += refused
        activity.record(stopped=refused)
        return verdict.is_admitted

    def _delete_by_id(
        self,
        access: Access[Row],
        keys: Sequence[str],
        scope: str | None,
        delete: Callable[[Sequence[str]], Plan[_T]],
        *,
        must_know: bool,
        may_spare: bool = False,
    ) -> Plan[_T | None]:
        """Gives `delete` the keys that this caller may delete, if there are any, and forgets their memories.

        If it `may_spare` some of them, as with a filter, the store is asked which are gone.
        """
        existing = yield from own_rows(access, keys, scope, must_know=must_know)
        memories = {key: replace(access.passage_of(row), scope=scope) for key, row in existing.items()}
        stopped: list[Stopped] = []
        allowed = []
        for key in keys:
            is_screened = key in memories and self._screens_deletions()
            if not is_screened or (yield from self._may_delete(memories[key], stopped)):
                allowed.append(key)
        # Some stores take an empty list to mean everything.
        result = (yield from delete(allowed)) if allowed else None
        spared = (yield from own_rows(access, allowed, scope, must_know=False)) if may_spare else {}
        # An id that the store lacks may be that of a held write, which a release must not bring back.
        nothing = Entry("", scope=scope)
        yield from self._forget(replace(memories.get(key, nothing), id=key) for key in allowed if key not in spared)
        return (yield from self._report(stopped, result))

    def _forget(self, deleted: Iterable[Entry]) -> Plan[None]:
        """Takes each memory as a passage, with its scope and the id that it was written under."""
        memories = [replace(memory, text=well_formed(memory.text), destination=self.name) for memory in deleted]
        if memories:
            yield method(self.guard.review, "forget", memories)

    def _forget_overwritten(self, earlier: Iterable[Entry], texts: Iterable[str], scope: str | None) -> Plan[None]:
        """Forgets the memories that gave way to these texts. A later deletion would miss one whose id the store drew."""
        kept = set(texts)
        yield from self._forget(replace(one, id=None, scope=scope) for one in earlier if one.text not in kept)

    def _report(self, stopped: Sequence[Stopped], result: _T) -> Plan[_T]:
        for one in stopped:
            if self._on_stop is None:
                raise WriteStopped(stopped, result)
            yield callback(self._on_stop, one)
        return result

    def _adopt(
        self,
        access: Access[Row],
        memory_of: Callable[[Row], Plan[Entry]],
        queries: Iterable[Query | str],
        ids: Sequence[str] | None,
        calibrate: bool,
        on_progress: OnProgress | None,
    ) -> Plan[Adoption]:
        past = []
        queries = [queries] if isinstance(queries, str) else queries
        for query in map(_wire.query, queries):
            vector = query.vector or (yield from self._vector(query.text, is_query=True))
            past.append(Query(query.text, query.scope, query.source, query.turn, vector))
        return (yield from Adopter(self.guard, self.name, access, memory_of).adopt(ids, past, calibrate, on_progress))
