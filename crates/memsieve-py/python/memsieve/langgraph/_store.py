"""The store that the agent is given."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import Any

from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, Op, PutOp, Result, SearchOp
from msgspec.structs import replace

from .._adapter import (
    Adapter,
    OnProgress,
    OnStop,
    Plan,
    Read,
    Step,
    Stopped,
    arun,
    current_labels,
    replaced,
    run,
    search_query,
    unpacked,
)
from .._adapter.embeddings import embedding_step
from .._adapter.values import Numbers, as_stored, text_of
from ..entries import Entry, Origin, Query
from ..errors import InputError
from ..guard import Guard
from ..reports import Adoption
from ..review import Delivery
from ._access import Items, id_of, may_meet_seals
from ._reads import fetched, readable_passage, searched
from ._seals import SEALS, Namespace, Sealed, get_seal, is_reserved, put_seal, seal_key

# These give no item to the caller and take none, so they need no guard.
_UPKEEP = ("setup", "sweep_ttl", "start_ttl_sweeper", "stop_ttl_sweeper")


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
        self.inner = store
        self.supports_ttl = store.supports_ttl
        self.ttl_config = store.ttl_config
        self._scope = scope
        self._items = Items(store, scope)

    def __getattr__(self, name: str) -> Any:
        """`setup` and the methods for TTLs are the store's own, sync or `async` as it has them."""
        if name in _UPKEEP:
            return getattr(self.inner, name)
        raise AttributeError(f"a GuardedStore has no `{name}`")

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return run(self._batch(list(ops)))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await arun(self._batch(list(ops)))

    def adopt(
        self, queries: Iterable[Query | str] = (), *, calibrate: bool = True, on_progress: OnProgress | None = None
    ) -> Adoption:
        """Calibrates on what the store holds, seals all of it, and holds what looks like poison."""
        return run(self._adopt(self._items, self._memory_of, queries, None, calibrate, on_progress))

    async def aadopt(
        self, queries: Iterable[Query | str] = (), *, calibrate: bool = True, on_progress: OnProgress | None = None
    ) -> Adoption:
        return await arun(self._adopt(self._items, self._memory_of, queries, None, calibrate, on_progress))

    def _batch(self, ops: list[Op]) -> Plan[list[Result]]:
        for op in ops:
            _check_namespace(op)
        yield from self._catch_up()
        puts = {place: op for place, op in enumerate(ops) if isinstance(op, PutOp)}
        existing = yield from self._existing(puts.values())
        stopped: list[Stopped] = []
        changes = yield from self._screen_puts(puts, existing, stopped)

        # LangGraph's stores answer a batch's reads before they make its changes, and the seals must be of that time.
        answers = yield from self._items.in_batches([_asked_for(op) for op in ops])
        results: list[Result] = []
        for op, answer in zip(ops, answers, strict=True):
            results.append((yield from self._result(op, answer)))
        yield from self._items.in_batches([changes[place] for place in sorted(changes)])

        # Of two changes to one item, a store keeps the last.
        last_changes = {id_of(puts[place]): puts[place] for place in sorted(changes)}
        deleted = []
        for id, op in last_changes.items():
            if op.value is None:
                # An item that the store lacks may be a held write, which a release must not bring back.
                memory = existing.get(id) or Entry("", scope=self._scope(op.namespace))
                deleted.append(replace(memory, id=id))
        yield from self._forget(deleted)
        return (yield from self._report(stopped, results))

    def _existing(self, puts: Iterable[PutOp]) -> Plan[dict[str, Entry]]:
        """The memories that would be deleted, and in a conversation those that would be overwritten, by their ids."""
        is_in_conversation = current_labels().conversation is not None
        rows = yield from self._items.fetch([id_of(op) for op in puts if op.value is None or is_in_conversation])
        # A value that cannot be read was never sealed, so no trusted memory is at stake.
        return {id_of(row.item): passage for row in rows if (passage := readable_passage(self._items, row))}

    def _screen_puts(
        self, puts: dict[int, PutOp], existing: dict[str, Entry], stopped: list[Stopped]
    ) -> Plan[dict[int, list[Op]]]:
        """For each put that may go ahead, what the store is asked in its place."""
        changes: dict[int, list[Op]] = {}
        writes: dict[int, PutOp] = {}
        entries = []
        for place, op in puts.items():
            memory = existing.get(id_of(op))
            if op.value is not None:
                # A store in memory would share nested parts with the caller, who could then change them unscreened.
                writes[place] = op._replace(value=deepcopy(dict(op.value)))
                entries.append((yield from self._entry_of(writes[place], replaces=replaced(memory))))
            elif not (memory and self._screens_deletions()) or (yield from self._may_delete(memory, stopped)):
                changes[place] = [op, PutOp(SEALS, seal_key(op), None)]
        seals = yield from self._screen(entries, stopped)
        for (place, op), seal in zip(writes.items(), seals, strict=True):
            if seal:
                changes[place] = [op, put_seal(op, seal)]
        return changes

    def _result(self, op: Op, answer: list[Any]) -> Plan[Any]:
        if isinstance(op, PutOp):
            return None
        if isinstance(op, ListNamespacesOp):
            return (yield from self._items.page(op))
        if isinstance(op, SearchOp):
            read = yield from self._read(op.namespace_prefix, op.query)
            return (yield from searched(read, self._items, op, answer[0] if answer else None))
        item, seal_item = answer
        if item is None:
            return None
        read = yield from self._read(op.namespace, None)
        return (yield from fetched(read, self._items, Sealed(item, seal_item)))

    def _read(self, prefix: Namespace, text: str | None) -> Plan[Read]:
        try:
            scope = self._scope(prefix)
        except IndexError:
            # The prefix is too short to name one scope.
            scope = None
        query = search_query(text, scope, (yield from self._vector(text, is_query=True)))
        # The prefix is the caller's word on what the read may see.
        return Read(self.guard, query, sees_labelled_scopes=True)

    def _memory_of(self, row: Sealed) -> Plan[Entry]:
        op = PutOp(row.item.namespace, row.item.key, row.item.value)
        return (yield from self._entry_of(op, row.numbers, seal=row.seal))

    def _entry_of(self, op: PutOp, numbers: Numbers = "decimal", **more: Any) -> Plan[Entry]:
        text = text_of(op.value, numbers)
        record = op._asdict() | {"value": as_stored(op.value)}
        vector = yield from self._vector(text)
        return self._entry(text, id_of(op), self._scope(op.namespace), record, vector=vector, **more)

    def _store(self, delivery: Delivery) -> Plan[None]:
        entry = delivery.entry
        record = unpacked(entry.metadata)
        key = record["key"] if delivery.key == entry.id else delivery.key
        op = PutOp(**record)._replace(namespace=tuple(record["namespace"]), key=key)
        seal = put_seal(op, entry.seal, "decimal" if text_of(op.value) == entry.text else "binary")
        # An item that was held when it was adopted is still there, with a TTL and an index that only the store knows.
        rows = yield from self._items.fetch([id_of(op)])
        is_there = op.ttl is None and op.index is None and any(as_stored(row.item.value) == op.value for row in rows)
        yield from self._items.in_batches([[seal] if is_there else [op, seal]])

    def _embed(self, text: str, is_query: bool) -> Step:
        embeddings = getattr(self.inner, "embeddings", None)
        if embeddings is None:
            raise InputError("`space` needs a store with an index, whose embeddings memsieve can use")
        return embedding_step(embeddings, text, is_query)


def _check_namespace(op: Op) -> None:
    if isinstance(op, GetOp | PutOp) and is_reserved(op.namespace):
        raise InputError(f"the namespace `{SEALS[0]}` holds memsieve's seals")


def _asked_for(op: Op) -> Sequence[Op]:
    """What the store is asked first for an operation that reads."""
    if isinstance(op, GetOp):
        return [op, get_seal(op, op.refresh_ttl)]
    is_first_page = isinstance(op, SearchOp) and op.offset == 0 and not may_meet_seals(op)
    return [op] if is_first_page else []
