"""Unguarded access to the rows of Mem0's vector store."""

from collections.abc import Callable, Container, Sequence
from typing import Any

from .._adapter import SEAL_KEY, Access, Listing, Plan, blocking, comes_from, everything, log_id, stored_seal
from ..entries import Entry
from ._call import scope_of

Payload = dict[str, Any]

MESSAGES_KEY = "memsieve_messages"
"""The ids under which a fact's messages were screened, with spaces between. They are forgotten with the fact."""
OWN_KEYS = frozenset((SEAL_KEY, MESSAGES_KEY))

# A store's `list` may stop at a limit, or log an error and give nothing. So its rows are counted too, where they can be.
_COUNTS: dict[str, Callable[[Any], int]] = {
    "chroma": lambda store: store.collection.count(),
    "faiss": lambda store: len(store.docstore),
    "pgvector": lambda store: store.col_info()["count"],
    "qdrant": lambda store: store.client.count(store.collection_name, exact=True).count,
}
# Mem0 itself always gives a vector to `update`. With none, some other stores do nothing, and some fail.
_UPDATES_WITHOUT_A_VECTOR = ("pgvector", "qdrant")


def rows_of(listed: Any) -> list[Any]:
    """Some stores list their rows, and some a list that begins with those."""
    return list(listed[0] if listed and isinstance(listed[0], list | tuple) else listed or ())


def passage_of(row: Any) -> Entry:
    payload = row.payload or {}
    seal = stored_seal(payload.get(SEAL_KEY))
    return Entry(str(payload.get("data", "")), log_id(row.id), scope=scope_of(payload), seal=seal)


def without(keys: Container[str], payload: Payload | None) -> Payload:
    return {key: value for key, value in (payload or {}).items() if key not in keys}


def traces_of(row: Any) -> list[Entry]:
    """What the guard's state has of a row: its own text, and the messages that it was drawn from."""
    passage = passage_of(row)
    messages = str((row.payload or {}).get(MESSAGES_KEY, "")).split()
    return [passage, *(Entry("", log_id(id), scope=passage.scope) for id in messages)]


class Rows(Access[Any]):
    def __init__(self, store: Any, embed: Callable[[str], Any]) -> None:
        self._store = store
        self._embed = embed
        self._kind = next(
            (kind for kind in (*_COUNTS, "supabase") if comes_from(store, f"mem0.vector_stores.{kind}")), None
        )

    def listing(self) -> Plan[Listing]:
        if self._kind == "supabase":
            return Listing((yield blocking(self._ids_in_supabase)))
        rows = yield from everything(lambda count: blocking(lambda: rows_of(self._store.list(filters={}, top_k=count))))
        rows.sort(key=lambda row: str((row.payload or {}).get("created_at")))
        keys = [self.key_of(row) for row in rows]
        if self._kind is None:
            return Listing(keys, "its `list` may stop at a limit, or hide an error; give `ids` to be sure")
        count = yield blocking(_COUNTS[self._kind], self._store)
        return Listing(keys, None if count == len(keys) else f"it counts {count}")

    def get(self, key: str) -> Any:
        """The row under a key, or None."""
        try:
            return self._store.get(vector_id=key)
        except KeyError:
            # Valkey's store says so in this way.
            return None

    def _fetch(self, keys: Sequence[str]) -> Plan[list[Any]]:
        rows: list[Any] = yield blocking(lambda: [row for row in map(self.get, keys) if row])
        return rows

    def reseal(self, rows: Sequence[Any], seals: Sequence[str]) -> Plan[None]:
        payloads = {row.id: (row.payload or {}) | {SEAL_KEY: seal} for row, seal in zip(rows, seals, strict=True)}
        yield blocking(self._update, payloads)

    def key_of(self, row: Any) -> str:
        return str(row.id)

    def passage_of(self, row: Any) -> Entry:
        return passage_of(row)

    def _update(self, payloads: dict[Any, Payload]) -> None:
        if self._kind == "faiss":
            # Its `update` writes the whole store to disk for each row.
            self._store.docstore.update(payloads)
            self._store._save()
            return
        if self._kind == "chroma":
            # Each of its updates waits for the disk, so one is made for all rows.
            self._store.collection.update(ids=list(payloads), metadatas=list(payloads.values()))
            return
        for id, payload in payloads.items():
            vector = None if self._kind in _UPDATES_WITHOUT_A_VECTOR else self._embed(str(payload.get("data", "")))
            self._store.update(vector_id=id, vector=vector, payload=payload)

    def _ids_in_supabase(self) -> list[str]:
        """Its `list` is a search, which stops at 1,000 rows."""
        table = self._store.collection.table
        with self._store.db.Session() as session:
            return [id for (id,) in session.query(table.c.id).order_by(table.c.id)]
