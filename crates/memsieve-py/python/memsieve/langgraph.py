"""A guard in front of a LangGraph store."""

import json
import logging
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp

from ._adapter import (
    Adapter,
    OnStop,
    Plan,
    Step,
    Stopped,
    activity,
    arun,
    content_id,
    current_labels,
    everything,
    kept,
    log_id,
    method,
    run,
    search_query,
    stored_memory,
    stored_seal,
)
from ._adapter.embeddings import embedding_step
from ._adapter.values import text_of
from .entries import Entry, Origin, Query, StoredMemory
from .errors import InputError
from .guard import Guard
from .reports import Adoption
from .review import Delivery

__all__ = ["SEALS", "GuardedStore"]

_log = logging.getLogger("memsieve")

Namespace = tuple[str, ...]

SEALS: Namespace = ("~memsieve",)
"""Each seal is an item here. Inside the value it would be embedded with it, and spoil the ranking."""


class GuardedStore(Adapter, BaseStore):
    """Screens each value that is put into `store`, and filters what is read from it.

    `name` tells this store from others that share the guard's state. `scope` maps a namespace to its scope, and by
    default joins its labels with dots. A stopped write raises `WriteStopped`, unless you give `on_stop`. In a
    conversation, so does a deletion that outside text may have caused.
    """

    def __init__(
        self,
        store: BaseStore,
        guard: Guard,
        *,
        name: str,
        origin: Origin | None = None,
        scope: Callable[[Namespace], str | None] = ".".join,
        on_stop: OnStop | None = None,
        space: str | None = None,
    ) -> None:
        super().__init__(guard, name, origin, on_stop, space)
        self.inner, self._scope = store, scope
        self.supports_ttl, self.ttl_config = store.supports_ttl, store.ttl_config

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return run(self._batch(list(ops)))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await arun(self._batch(list(ops)))

    def adopt(self, queries: Iterable[Query | str] = (), *, calibrate: bool = True) -> Adoption:
        """Calibrates on all that the store holds, seals it, and holds what looks like poison."""
        return run(self._adopt_all(queries, calibrate))

    async def aadopt(self, queries: Iterable[Query | str] = (), *, calibrate: bool = True) -> Adoption:
        return await arun(self._adopt_all(queries, calibrate))

    def _batch(self, ops: list[Op]) -> Plan[list[Result]]:
        yield from self._catch_up()
        stopped: list[Stopped] = []
        groups: list[Sequence[Op]] = []
        for op in ops:
            groups.append((yield from self._expand(op, stopped)))
        answers = iter((yield method(self.inner, "batch", [op for group in groups for op in group])))
        results: list[Result] = []
        for op, group in zip(ops, groups, strict=True):
            results.append((yield from self._result(op, [next(answers) for _ in group])))
        return (yield from self._report(stopped, results))

    def _expand(self, op: Op, stopped: list[Stopped]) -> Plan[Sequence[Op]]:
        """What the inner store is asked in place of `op`."""
        if isinstance(op, SearchOp | ListNamespacesOp):
            return [] if _may_meet_seals(op) else [op]
        if _is_reserved(op.namespace):
            raise InputError(f"the namespace `{SEALS[0]}` holds memsieve's seals")
        if isinstance(op, GetOp):
            return [op, GetOp(SEALS, _place(op), op.refresh_ttl)]
        existing = (yield from self._existing(op)) if current_labels().conversation else None
        if op.value is None:
            if existing and self._screens_deletions() and not (yield from self._may_delete(existing, stopped)):
                return []
            return [op, PutOp(SEALS, _place(op), None)]
        # A store in memory would share nested parts with the caller, who could then change them unscreened.
        op = op._replace(value=deepcopy(dict(op.value)))
        entry = yield from self._entry_of(op, replaces=stored_memory(existing) if existing else None)
        (seal,) = yield from self._screen([entry], stopped)
        return [op, _seal_op(op, seal)] if seal else []

    def _existing(self, op: PutOp) -> Plan[Entry | None]:
        """The memory that `op` would overwrite or delete."""
        gets = [GetOp(op.namespace, op.key, refresh_ttl=False), GetOp(SEALS, _place(op), refresh_ttl=False)]
        item, seal = yield method(self.inner, "batch", gets)
        try:
            return self._passage(item, seal) if item else None
        except InputError:
            # A value that cannot be read was never sealed, so no trusted memory is at stake.
            return None

    def _passage(self, item: Item, seal: Item | None) -> Entry:
        return Entry(text_of(item.value), log_id(item.key), scope=self._scope(item.namespace), seal=_seal(seal))

    def _result(self, op: Op, answers: list[Any]) -> Plan[Result]:
        if isinstance(op, PutOp):
            return None
        if isinstance(op, GetOp):
            item, seal = answers
            found: list[Item] = yield from self._filter(op.namespace, None, [(item, seal)] if item else [])
            return next(iter(found), None)
        listed = answers[0] if answers else (yield from self._without_seals(op))
        if isinstance(op, ListNamespacesOp):
            return list(listed)
        seals = yield from self._seals_of(listed, op.refresh_ttl)
        hits: list[SearchItem] = yield from self._filter(op.namespace_prefix, op.query, zip(listed, seals, strict=True))
        return hits

    def _without_seals(self, op: SearchOp | ListNamespacesOp) -> Plan[list[Any]]:
        """The page that the caller would get if the store held no seals."""
        end = op.offset + op.limit
        limit = 2 * end + 1
        while True:
            (found,) = yield method(self.inner, "batch", [op._replace(offset=0, limit=limit)])
            own = [one for one in found if not _is_reserved(one.namespace if isinstance(one, Item) else one)]
            if len(own) >= end or len(found) < limit:
                return own[op.offset : end]
            limit *= 4

    def _seals_of(self, items: Sequence[Item], refresh_ttl: bool) -> Plan[list[Item | None]]:
        ops = [GetOp(SEALS, _place(item), refresh_ttl) for item in items]
        return (yield method(self.inner, "batch", ops)) if ops else []

    def _filter(self, prefix: Namespace, text: str | None, found: Iterable[tuple[Any, Item | None]]) -> Plan[list[Any]]:
        passages = []
        for item, seal in found:
            # One value that cannot be read must not fail the whole search.
            try:
                passage = self._passage(item, seal)
            except InputError as error:
                _log.warning("dropped %r from a read: %s", item.key, error)
                continue
            passages.append((item, passage))
        try:
            scope = self._scope(prefix)
        except IndexError:
            # The prefix is too short to name one scope.
            scope = None
        query = search_query(text, scope, (yield from self._vector(text, is_query=True)))
        # The prefix is the caller's word on what the read may see. A seal still binds an item to its own scope.
        items = yield from kept(self.guard, query, passages, (entry.scope or "" for _, entry in passages))
        activity.record(places=(name for item in items for name in (*item.namespace, item.key)))
        return deepcopy(items)

    def _entry_of(self, op: PutOp, seal: str | None = None, replaces: StoredMemory | None = None) -> Plan[Entry]:
        text, id = text_of(op.value), json.dumps([*op.namespace, op.key])
        vector = yield from self._vector(text)
        return self._entry(
            text, id, self._scope(op.namespace), op._asdict(), seal=seal, vector=vector, replaces=replaces
        )

    def _adopt_all(self, queries: Iterable[Query | str], calibrate: bool) -> Plan[Adoption]:
        found = yield from everything(lambda count: method(self.inner, "search", (), limit=count, refresh_ttl=False))
        items = sorted((item for item in found if not _is_reserved(item.namespace)), key=lambda item: item.created_at)
        # A store does not tell an item's TTL, so its seal gets none.
        ops, memories = [PutOp(item.namespace, item.key, item.value) for item in items], []
        for op, seal in zip(ops, (yield from self._seals_of(items, refresh_ttl=False)), strict=True):
            memories.append((yield from self._entry_of(op, _seal(seal))))
        adoption = yield from self._adopt(memories, queries, calibrate)
        yield method(
            self.inner, "batch", [_seal_op(op, new) for op, new in zip(ops, adoption.seals, strict=True) if new]
        )
        return adoption

    def _store(self, delivery: Delivery) -> Plan[None]:
        record = delivery.entry.metadata
        key = record["key"] if delivery.key == delivery.entry.id else delivery.key
        op = PutOp(**record | {"namespace": tuple(record["namespace"]), "key": key})
        yield method(self.inner, "batch", [op, _seal_op(op, delivery.entry.seal)])

    def _embed(self, text: str, is_query: bool) -> Step:
        embeddings = getattr(self.inner, "embeddings", None)
        if embeddings is None:
            raise InputError("`space` needs a store with an index, whose embeddings memsieve can use")
        return embedding_step(embeddings, text, is_query)


def _place(item: Item | GetOp | PutOp) -> str:
    return content_id(item.namespace, item.key)


def _seal_op(op: PutOp, seal: str | None) -> PutOp:
    return PutOp(SEALS, _place(op), {"seal": seal}, index=False, ttl=op.ttl)


def _seal(item: Item | None) -> str | None:
    return stored_seal(item.value.get("seal")) if item else None


def _is_reserved(namespace: Namespace) -> bool:
    return tuple(namespace[:1]) == SEALS


def _may_meet_seals(op: SearchOp | ListNamespacesOp) -> bool:
    # SQL stores match a prefix by its characters.
    return isinstance(op, ListNamespacesOp) or SEALS[0].startswith("".join(op.namespace_prefix[:1]))
