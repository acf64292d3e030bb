"""Stand-ins for Mem0's vector store and its message log. All of Mem0's writes and reads pass through them."""

from __future__ import annotations

import builtins
import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from .._adapter import (
    SEAL_KEY,
    Stopped,
    WriteStopped,
    content_id,
    current_labels,
    kept,
    log_id,
    run,
    search_query,
    stored_memory,
    stored_seal,
)
from ..entries import Entry, StoredMemory
from ..errors import MemsieveError
from ._call import current_call, identity_of, scope_of

if TYPE_CHECKING:
    from ._guard import MemoryGuard

Payload = dict[str, Any]


def rows_of(listed: Any) -> list[Any]:
    """Some stores list their rows, and some a list that begins with those."""
    return list(listed[0] if listed and isinstance(listed[0], list | tuple) else listed or ())


def passage_of(row: Any) -> Entry:
    payload = row.payload or {}
    text, seal = str(payload.get("data", "")), stored_seal(payload.get(SEAL_KEY))
    return Entry(text, log_id(row.id), scope=scope_of(payload), seal=seal)


def unsealed(payload: Payload | None) -> Payload:
    return {key: value for key, value in (payload or {}).items() if key != SEAL_KEY}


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
        keys = [content_id(identity_of(payload), payload["data"]) for payload in payloads]
        return self.inner.insert(vectors=vectors, payloads=self._seal(payloads, keys, vectors), ids=ids)

    def update(self, vector_id: str, vector: Any = None, payload: Payload | None = None) -> Any:
        if payload is not None:
            row = self.inner.get(vector_id=vector_id)
            stored = (row.payload or {}) if row else {}
            if payload.get("data", stored.get("data")) == stored.get("data"):
                # The same text keeps its trust, whatever the new metadata says.
                payload = unsealed(payload) | {key: stored[key] for key in stored.keys() & {SEAL_KEY}}
            else:
                replaces = stored_memory(passage_of(row)) if row and current_labels().conversation else None
                (payload,) = self._seal([identity_of(stored) | payload], [str(vector_id)], [vector], replaces)
        return self.inner.update(vector_id=vector_id, vector=vector, payload=payload)

    def delete(self, vector_id: str) -> Any:
        row = self.inner.get(vector_id=vector_id) if self._adapter._screens_deletions() else None
        stopped: builtins.list[Stopped] = []
        if row and not run(self._adapter._may_delete(passage_of(row), stopped)):
            current_call().undeleted.extend(stopped)
            raise WriteStopped(stopped)
        return self.inner.delete(vector_id=vector_id)

    def search(self, query: str, vectors: Any, top_k: int = 5, filters: Payload | None = None) -> builtins.list[Any]:
        rows = self.inner.search(query=query, vectors=vectors, top_k=top_k, filters=filters)
        current_call().query_vector = run(self._adapter._vector(query, is_query=True, known=vectors))
        return self._filter(rows, filters, query)

    def search_batch(
        self, queries: Sequence[str], vectors_list: Sequence[Any], top_k: int = 1, filters: Payload | None = None
    ) -> builtins.list[Any]:
        return [self.search(*pair, top_k, filters) for pair in zip(queries, vectors_list, strict=True)]

    def keyword_search(self, query: str, top_k: int = 5, filters: Payload | None = None) -> builtins.list[Any] | None:
        rows = self.inner.keyword_search(query=query, top_k=top_k, filters=filters)
        return None if rows is None else self._filter(rows, filters, query)

    def get(self, vector_id: str) -> Any:
        run(self._adapter._catch_up())
        row = self.inner.get(vector_id=vector_id)
        return next(iter(self._filter([row], row.payload)), None) if row else None

    def list(self, filters: Payload | None = None, **options: Any) -> builtins.list[builtins.list[Any]]:
        run(self._adapter._catch_up())
        return [self._filter(rows_of(self.inner.list(filters=filters, **options)), filters)]

    def _seal(
        self,
        payloads: Sequence[Payload],
        keys: Sequence[str],
        vectors: Sequence[Any],
        replaces: StoredMemory | None = None,
    ) -> builtins.list[Payload]:
        call, adapter, sealed = current_call(), self._adapter, []
        stopped: builtins.list[Stopped] = []
        try:
            for payload, key, vector in zip(payloads, keys, vectors, strict=True):
                seal = call.seals.get(payload["data"])
                if seal is None:
                    entry = run(adapter._entry_of(payload, key, call.origin, vector, replaces=replaces))
                    (seal,) = run(adapter._screen([entry], stopped))
                sealed.append(payload | {SEAL_KEY: seal})
        except MemsieveError as failure:
            # Mem0 would only log it.
            call.failure = failure
            raise
        if stopped:
            call.stopped |= {one.verdict.held: one for one in stopped}
            raise WriteStopped(stopped)
        return sealed

    def _filter(self, rows: Sequence[Any], filters: Payload | None, text: str | None = None) -> builtins.list[Any]:
        """One by one, since these are sixty or more candidates. `search` then looks at the ranked few as a set."""
        call = current_call()
        if call.sees_all:
            return [*rows]
        found = [(row, passage_of(row)) for row in rows]
        query = search_query(text, scope_of(filters))
        if call.is_ranking:
            query = replace(query, conversation=None)
        shown = []
        for row in run(kept(self._adapter.guard, query, found, visible(filters, found), is_search=False)):
            call.passages[str(row.id)] = passage_of(row)
            shown.append(copy.copy(row))
            shown[-1].payload = unsealed(row.payload)
        return shown


def visible(filters: Payload | None, found: Sequence[tuple[Any, Entry]]) -> list[str]:
    """A read for one user sees that user alone. Any other sees the scopes that its filters matched."""
    is_for_one = identity_of(filters).get("user_id", "*") != "*"
    return [] if is_for_one else [passage.scope or "" for _, passage in found]


class MessageLogProxy(_Proxy):
    def save_messages(self, messages: Sequence[Payload], session_scope: str) -> None:
        """Mem0 replays these into later prompts, so only trusted ones are kept, and none that led to a stopped fact."""
        call = current_call()
        if not call.stopped:
            screened = [message for message in messages if str(message.get("content")) in call.replayable]
            self.inner.save_messages(screened, session_scope)
