"""The stores whose own means of listing and updating are used, since LlamaIndex's interface has none."""

import asyncio
from collections.abc import Sequence
from typing import Any

import numpy as np
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.utils import node_to_metadata_dict

from .._adapter import SEAL_KEY, Listing, Plan, Step, blocking, comes_from, uuid_spelling
from .._adapter.chroma import list_ids
from .._adapter.qdrant import list_points, point_ids, set_payloads
from ._access import InDocstore, InVectorStore, Nodes


def _fields_with_the_seal(node: BaseNode, *, remove_text: bool) -> dict[str, Any]:
    """The part of a stored node's metadata that a new seal changes."""
    fields = node_to_metadata_dict(node, remove_text=remove_text)
    return {key: fields[key] for key in (SEAL_KEY, "_node_content", "_node_type")}


class FaissMap(InDocstore):
    """Its `add` keeps an id's earlier vector, which breaks searches once the node is deleted.

    Deleting before adding is no cure, since the store would then give the new vector another node's number.
    """

    def replace(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        numbers = self.store._node_id_to_faiss_id_map
        if unnumbered := [node for node in nodes if node.node_id not in numbers]:
            yield from self.insert(unnumbered)
        for node in (yield from self._embedded([node for node in nodes if node not in unnumbered])):
            number = np.array([numbers[node.node_id]], dtype=np.int64)
            self.store.client.remove_ids(number)
            self.store.client.add_with_ids(np.array([node.get_embedding()], dtype=np.float32), number)
            self.index.docstore.add_documents([node.model_copy(update={"embedding": None})])


class Chroma(InVectorStore):
    """Its `add` ignores an id that it has."""

    def listing(self) -> Plan[Listing]:
        return list_ids(lambda **arguments: blocking(self.store.client.get, **arguments))

    def _reseal_in_store(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        fields = [_fields_with_the_seal(node, remove_text=True) for node in nodes]
        yield blocking(self.store.client.update, ids=[node.node_id for node in nodes], metadatas=fields)

    def _replace_in_store(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        ids = [node.node_id for node in nodes]
        stored = yield blocking(self.store.client.get, ids=ids, include=["metadatas"])
        earlier = dict(zip(stored["ids"], stored["metadatas"], strict=True))
        metadatas = []
        for node in nodes:
            fields = node_to_metadata_dict(node, remove_text=True, flat_metadata=self.store.flat_metadata)
            # An update keeps each key that it does not set to None. The store writes a None of the node's as "".
            removed = dict.fromkeys(earlier.get(node.node_id) or ())
            metadatas.append(removed | {key: "" if value is None else value for key, value in fields.items()})
        texts = [node.get_content() for node in nodes]
        vectors = [node.get_embedding() for node in nodes]
        yield blocking(self.store.client.upsert, ids=ids, embeddings=vectors, documents=texts, metadatas=metadatas)


class Qdrant(InVectorStore):
    """Its `get_nodes` stops at 9,999 nodes, and fails until the first write has made the collection."""

    def listing(self) -> Plan[Listing]:
        return (yield from list_points(self._ask)) if (yield from self._exists()) else Listing([])

    def _fetch(self, keys: Sequence[str]) -> Plan[list[BaseNode]]:
        if not (yield from self._exists()):
            return []
        points = yield self._ask("retrieve", ids=point_ids(list(dict.fromkeys(keys))))
        return list(self.store.parse_to_query_result(points).nodes)

    def of_document(self, ref_doc_id: str) -> Plan[list[BaseNode]]:
        return (yield from super().of_document(ref_doc_id)) if (yield from self._exists()) else []

    def spelling_of(self, key: str) -> str:
        return uuid_spelling(key)

    def _reseal_in_store(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        payloads = {node.node_id: _fields_with_the_seal(node, remove_text=False) for node in nodes}
        yield set_payloads(self._ask, payloads)

    def _replace_in_store(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        yield self._add(nodes)

    def _exists(self) -> Plan[bool]:
        return self.store._collection_initialized or (yield self._ask("collection_exists"))  # type: ignore[no-any-return]

    def _ask(self, name: str, **arguments: Any) -> Step:
        """The store may have a sync client, an `async` one, or both."""

        def ask(client: Any) -> Any:
            return getattr(client, name)(self.store.collection_name, **arguments)

        return Step(
            lambda: ask(self.store.client),
            lambda: ask(self.store._aclient) if self.store._aclient else asyncio.to_thread(ask, self.store.client),
        )


class Postgres(InVectorStore):
    """Its `add` keeps both rows under one id, and its filters put their values into the SQL as they are."""

    def listing(self) -> Plan[Listing]:
        return Listing((yield blocking(self._ids)))

    def of_document(self, ref_doc_id: str) -> Plan[list[BaseNode]]:
        is_part = self.store._table_class.metadata_["ref_doc_id"].astext == ref_doc_id
        return (yield from self.fetch((yield blocking(self._ids, is_part))))

    def _reseal_in_store(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        yield blocking(self._update_rows, {node.node_id: node for node in nodes})

    def _replace_in_store(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        yield blocking(self._replace_rows, nodes)

    def _transaction(self) -> Any:
        self.store._initialize()
        return self.store._session.begin()

    def _ids(self, *conditions: Any) -> list[str]:
        table = self.store._table_class
        with self._transaction() as session:
            return [id for (id,) in session.query(table.node_id).filter(*conditions).order_by(table.id)]

    def _update_rows(self, nodes: dict[str, BaseNode]) -> None:
        table = self.store._table_class
        with self._transaction() as session:
            for row in session.query(table).filter(table.node_id.in_(nodes)):
                row.metadata_ = (row.metadata_ or {}) | _fields_with_the_seal(nodes[row.node_id], remove_text=True)

    def _replace_rows(self, nodes: Sequence[BaseNode]) -> None:
        table = self.store._table_class
        with self._transaction() as session:
            session.query(table).filter(table.node_id.in_([node.node_id for node in nodes])).delete()
            session.add_all(map(self.store._node_to_table_row, nodes))


_KINDS: dict[str, type[Nodes]] = {
    "llama_index.vector_stores.chroma": Chroma,
    "llama_index.vector_stores.faiss.map_store": FaissMap,
    "llama_index.vector_stores.postgres": Postgres,
    "llama_index.vector_stores.qdrant": Qdrant,
}


def access_to(index: VectorStoreIndex) -> Nodes:
    store = index.vector_store
    other = InVectorStore if store.stores_text else InDocstore
    return next((kind for module, kind in _KINDS.items() if comes_from(store, module)), other)(index)
