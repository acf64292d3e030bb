"""The stores whose own means of listing and updating are used, since LangChain's interface has none."""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.documents import Document
from langchain_core.vectorstores import VectorStore

from .._adapter import (
    SEAL_KEY,
    Listing,
    Plan,
    Step,
    blocking,
    comes_from,
    method,
    uuid_spelling,
)
from .._adapter.chroma import list_ids
from .._adapter.qdrant import list_points, point_ids, set_payloads
from ..errors import StoreError
from ._access import Documents
from ._documents import sealed


class Faiss(Documents):
    """It appends the vectors before it refuses an id that it has, and every later search then fails."""

    FILTERED_FETCH_K = 20

    def _whole_listing(self) -> Plan[Listing | None]:
        yield from ()
        return Listing([str(id) for id in self.store.index_to_docstore_id.values()])

    def _ids(self, keys: Sequence[str]) -> Sequence[str | int]:
        """A document may be under a number, though its own `id` is always a text."""

        def is_number(key: str) -> bool:
            return key.isdecimal() and isinstance(self.store.docstore.search(int(key)), Document)

        return [int(key) if is_number(key) else self.ids_by_key.get(key, key) for key in keys]

    def _fetch(self, keys: Sequence[str]) -> Plan[list[Document]]:
        yield from ()
        # A file that an earlier LangChain saved has documents with no id.
        found = {key: self.store.docstore.search(id) for key, id in zip(keys, self._ids(keys), strict=True)}
        return [row.model_copy(update={"id": key}) for key, row in found.items() if isinstance(row, Document)]

    def put(self, documents: Sequence[Document], known: Sequence[str]) -> Plan[list[str]]:
        if not known:
            return (yield from super().put(documents, known))
        # Its `delete` numbers the remaining vectors anew, which only a flat index does too.
        if not any(kind.__name__ == "IndexFlatCodes" for kind in type(self.store.index).__mro__):
            raise StoreError(f"FAISS cannot replace {known[0]!r} in an index that is not flat, so nothing was changed")
        latest = list({document.id: document for document in documents}.values())
        texts = [document.page_content for document in latest]
        # The embedder may fail, so it is asked before anything is deleted.
        vectors = yield Step(lambda: self.store._embed_documents(texts), lambda: self.store._aembed_documents(texts))
        ids = self._ids([self.key_of(document) for document in latest])
        self.store.delete(self._ids(known))
        self.store.add_embeddings(zip(texts, vectors, strict=True), [one.metadata for one in latest], ids)
        return [self.key_of(document) for document in documents]

    def reseal(self, rows: Sequence[Document], seals: Sequence[str]) -> Plan[None]:
        yield from ()
        documents = dict(zip(self._ids(list(map(self.key_of, rows))), map(sealed, rows, seals), strict=True))
        self.store.docstore.delete(list(documents))
        self.store.docstore.add(documents)


class Tabular(Documents):
    """A store with a `get` that lists ids, as Chroma and `PGVectorStore` have."""

    def _whole_listing(self) -> Plan[Listing | None]:
        return (yield from list_ids(self._get))

    def _get(self, **arguments: Any) -> Step:
        return (
            method(self.store, "get", **arguments)
            if hasattr(self.store, "aget")
            else blocking(self.store.get, **arguments)
        )


class Chroma(Tabular):
    def _fetch(self, keys: Sequence[str]) -> Plan[list[Document]]:
        # Its `get_by_ids` fails on a document that has no metadata.
        found = yield self._get(ids=list(dict.fromkeys(keys)))
        rows = zip(found["ids"], found["documents"], found["metadatas"], strict=True)
        return [Document(text or "", id=id, metadata=metadata or {}) for id, text, metadata in rows]

    def reseal(self, rows: Sequence[Document], seals: Sequence[str]) -> Plan[None]:
        metadatas = [{SEAL_KEY: seal} for seal in seals]
        yield blocking(self.store._collection.update, ids=list(map(self.key_of, rows)), metadatas=metadatas)


class Postgres(Tabular):
    def spelling_of(self, key: str) -> str:
        return uuid_spelling(key)

    def reseal(self, rows: Sequence[Document], seals: Sequence[str]) -> Plan[None]:
        """Each row is written again with the vector that it has, so nothing is embedded."""
        keys = list(map(self.key_of, rows))
        stored = yield self._get(ids=self._ids(keys), include=["embeddings"])
        vectors = dict(zip(stored["ids"], stored["embeddings"], strict=True))
        yield method(
            self.store,
            "add_embeddings",
            [row.page_content for row in rows],
            [json.loads(vectors[key]) if isinstance(vectors[key], str) else list(vectors[key]) for key in keys],
            [document.metadata for document in map(sealed, rows, seals)],
            self._ids(keys),
        )


class Qdrant(Documents):
    def _whole_listing(self) -> Plan[Listing | None]:
        return (yield from list_points(self._ask))

    def _ids(self, keys: Sequence[str]) -> Sequence[str | int]:
        return point_ids(keys)

    def spelling_of(self, key: str) -> str:
        return uuid_spelling(key)

    def reseal(self, rows: Sequence[Document], seals: Sequence[str]) -> Plan[None]:
        # The store puts an `_id` of its own into each document's metadata, so that is read as it is stored.
        field = self.store.metadata_payload_key
        seals_by_key = {uuid_spelling(self.key_of(row)): seal for row, seal in zip(rows, seals, strict=True)}
        payloads = {}
        for point in (yield self._ask("retrieve", ids=self._ids(list(map(self.key_of, rows))))):
            seal = seals_by_key[uuid_spelling(str(point.id))]
            payloads[str(point.id)] = {field: (point.payload.get(field) or {}) | {SEAL_KEY: seal}}
        yield set_payloads(self._ask, payloads)

    def _ask(self, name: str, **arguments: Any) -> Step:
        return blocking(getattr(self.store.client, name), self.store.collection_name, **arguments)


_KINDS: dict[str, type[Documents]] = {
    "langchain_community.vectorstores.faiss": Faiss,
    "langchain_chroma": Chroma,
    "langchain_postgres.v2": Postgres,
    "langchain_qdrant.qdrant": Qdrant,
}


def kind_of(store: VectorStore) -> type[Documents]:
    return next((kind for module, kind in _KINDS.items() if comes_from(store, module)), Documents)
