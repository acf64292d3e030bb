"""Stand-ins for Mem0's vector store and its message log. All of Mem0's writes and reads pass through them."""

from __future__ import annotations

import builtins
import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from .._adapter import (
    SEAL_KEY,
    Found,
    Plan,
    Read,
    Stopped,
    WriteStopped,
    blocking,
    current_labels,
    replaced,
    run,
    search_query,
)
from ..entries import Query, StoredMemory
from ..errors import MemsieveError
from ..guard import Guard
from ._access import MESSAGES_KEY, OWN_KEYS, Payload, passage_of, rows_of, traces_of, without
from ._call import current_call, identity_of, is_within, scope_of

if TYPE_CHECKING:
    from ._guard import MemoryGuard


class _Proxy:
    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("inner"), name)


class StoreProxy(_Proxy):
    def __init__(self, inner: Any, adapter: MemoryGuard) -> None:
        super().__init__(inner)
        self._adapter = adapter

    def insert(self, vectors: Sequence[Any], payloads: Sequence[Payload], ids: Sequence[str] | None = None) -> Any:
        """Inserts all or none. Mem0 then tries each fact alone, and reports and logs only those that went in."""
        with _failure_noted():
            self._adapter._seal_check.before_write()
        call = current_call()
        keys = [self._adapter._id_for("memory", identity_of(one), one["data"], origin=call.origin) for one in payloads]
        # A message that is stored word for word is a memory, and goes only with its own deletion.
        texts = {payload["data"] for payload in payloads}
        message_ids = " ".join(id for text, id in call.message_ids.items() if text not in texts)
        link = {MESSAGES_KEY: message_ids} if message_ids else {}
        linked = [without(OWN_KEYS, payload) | link for payload in payloads]
        result = self.inner.insert(vectors=vectors, payloads=self._seal(linked, keys, vectors), ids=ids)
        with _failure_noted():
            run(self._adapter._seal_check.after_write(self._adapter._rows, ids or ()))
        return result

    def update(self, vector_id: str, vector: Any = None, payload: Payload | None = None) -> Any:
        if payload is None:
            return self.inner.update(vector_id=vector_id, vector=vector, payload=None)
        row = self._adapter._rows.get(vector_id)
        stored = (row.payload or {}) if row else {}
        earlier = passage_of(row) if row else None
        # The same text keeps its trust, whatever the new metadata says.
        payload = without(OWN_KEYS, payload) | {key: stored[key] for key in OWN_KEYS & stored.keys()}
        if payload.get("data", stored.get("data")) != stored.get("data"):
            (payload,) = self._seal([identity_of(stored) | payload], [str(vector_id)], [vector], replaced(earlier))
        result = self.inner.update(vector_id=vector_id, vector=vector, payload=payload)
        if earlier:
            run(self._adapter._forget_overwritten([earlier], [payload.get("data", earlier.text)], earlier.scope))
        return result

    def delete(self, vector_id: str) -> Any:
        adapter = self._adapter
        row = adapter._rows.get(vector_id)
        stopped: builtins.list[Stopped] = []
        if row and adapter._screens_deletions() and not run(adapter._may_delete(passage_of(row), stopped)):
            current_call().undeleted.extend(stopped)
            raise WriteStopped(stopped)
        result = self.inner.delete(vector_id=vector_id)
        traces = traces_of(row) if row else []
        if current_call().sees_all:
            current_call().deleted += traces
        else:
            run(adapter._forget(traces))
        return result

    def search(self, query: str, vectors: Any, top_k: int = 5, filters: Payload | None = None) -> builtins.list[Any]:
        current_call().query_vector = run(self._adapter._vector(query, is_query=True, known=vectors))
        return self._top(
            top_k,
            lambda count: self.inner.search(query=query, vectors=vectors, top_k=count, filters=filters),
            filters,
            query,
        )

    def search_batch(
        self, queries: Sequence[str], vectors_list: Sequence[Any], top_k: int = 1, filters: Payload | None = None
    ) -> builtins.list[Any]:
        return [self.search(*pair, top_k, filters) for pair in zip(queries, vectors_list, strict=True)]

    def keyword_search(self, query: str, top_k: int = 5, filters: Payload | None = None) -> builtins.list[Any] | None:
        rows = self.inner.keyword_search(query=query, top_k=top_k, filters=filters)
        return None if rows is None else self._filter(rows, filters, query)

    def get(self, vector_id: str) -> Any:
        """Mem0's `update` and `delete` ask this first, so they too find no row of another scope."""
        run(self._adapter._catch_up())
        row = self.inner.get(vector_id=vector_id)
        if not row or not is_within(row.payload, current_labels().scope):
            return None
        return next(iter(self._filter([row], row.payload)), None)

    def list(self, filters: Payload | None = None, top_k: int | None = 100) -> builtins.list[builtins.list[Any]]:
        def first(count: int | None) -> builtins.list[Any]:
            return rows_of(self.inner.list(filters=filters, top_k=count))

        run(self._adapter._catch_up())
        return [self._filter(first(None), filters) if top_k is None else self._top(top_k, first, filters)]

    def _seal(
        self,
        payloads: Sequence[Payload],
        keys: Sequence[str],
        vectors: Sequence[Any],
        replaces: StoredMemory | None = None,
    ) -> builtins.list[Payload]:
        call = current_call()
        adapter = self._adapter
        stopped: builtins.list[Stopped] = []
        with _failure_noted():
            entries = {}
            for place, (payload, key, vector) in enumerate(zip(payloads, keys, vectors, strict=True)):
                if payload["data"] not in call.seals:
                    entries[place] = run(adapter._entry_of(payload, key, call.origin, vector, replaces=replaces))
            seals = dict(zip(entries, run(adapter._screen([*entries.values()], stopped)), strict=True))
        if stopped:
            call.stopped |= {one.verdict.held: one for one in stopped}
            raise WriteStopped(stopped)
        return [one | {SEAL_KEY: seals.get(place) or call.seals[one["data"]]} for place, one in enumerate(payloads)]

    def _filter(self, rows: Sequence[Any], filters: Payload | None, text: str | None = None) -> builtins.list[Any]:
        read = self._read(filters, text)
        return _shown(run(read.kept(_found(rows))) if read else rows)

    def _top(
        self, count: int, first: Callable[[int], Sequence[Any]], filters: Payload | None, text: str | None = None
    ) -> builtins.list[Any]:
        def found(count: int) -> Plan[Found[Any]]:
            return _found((yield blocking(first, count)))

        read = self._read(filters, text)
        return _shown(run(read.top(count, found)) if read else first(count))

    def _read(self, filters: Payload | None, text: str | None) -> Read | None:
        """It judges rows one by one, since they may be sixty candidates. `search` looks at the ranked few as a set."""
        call = current_call()
        if call.sees_all or not call.filters_candidates:
            return None
        query = search_query(text, scope_of(filters))
        if call.is_ranking:
            query = replace(query, conversation=None)
        return read_with(self._adapter.guard, query, filters, is_search=False)


def read_with(guard: Guard, query: Query, filters: Payload | None, *, is_search: bool = True) -> Read:
    """A read for one user sees that user alone. Any other sees the scopes that its filters matched."""
    is_for_one = identity_of(filters).get("user_id", "*") != "*"
    return Read(guard, query, sees_labelled_scopes=not is_for_one, is_search=is_search)


def _found(rows: Sequence[Any]) -> Found[Any]:
    return [(row, passage_of(row)) for row in rows]


def _shown(rows: Sequence[Any]) -> list[Any]:
    """The rows without memsieve's fields. A search takes those out of its few results, and not of each candidate."""
    call = current_call()
    if call.is_ranking:
        call.rows |= {str(row.id): row for row in rows}
    if call.sees_all or not call.filters_candidates:
        return [*rows]
    shown = [copy.copy(row) for row in rows]
    for row in shown:
        row.payload = without(OWN_KEYS, row.payload)
    return shown


@contextmanager
def _failure_noted() -> Iterator[None]:
    """Mem0 would only log the error, so the guarded method above it raises it again."""
    try:
        yield
    except MemsieveError as failure:
        call = current_call()
        call.failure = call.failure or failure
        raise


class MessageLogProxy(_Proxy):
    def save_messages(self, messages: Sequence[Payload], session_scope: str) -> None:
        """Mem0 replays these into later prompts, so only trusted ones are kept, and none that led to a stopped fact."""
        call = current_call()
        if not call.stopped:
            screened = [message for message in messages if str(message.get("content")) in call.replayable]
            self.inner.save_messages(screened, session_scope)
