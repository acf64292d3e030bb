"""Unguarded access to an index's nodes, by LlamaIndex's interfaces alone."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from llama_index.core import VectorStoreIndex
from llama_index.core.indices.utils import async_embed_nodes, embed_nodes
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

from .._adapter import Access, CannotFetchError, Listing, Plan, Step, blocking, method
from ..entries import Entry
from ..errors import StoreError
from ._nodes import as_adopted, passage_of, sealed

# Each of these is some store's way to say that it cannot get nodes by what it was given.
_UNSUPPORTED = (NotImplementedError, ValueError, AssertionError)


class Nodes(Access[BaseNode]):
    def __init__(self, index: VectorStoreIndex) -> None:
        self.index = index
        self.store: Any = index.vector_store

    @abstractmethod
    def of_document(self, ref_doc_id: str) -> Plan[list[BaseNode]]:
        """The nodes that were cut from a document. It may raise `CannotFetchError`."""

    @abstractmethod
    def replace(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        """Puts nodes in place of those with their ids."""

    def insert(self, nodes: Sequence[BaseNode], **options: Any) -> Plan[None]:
        yield method(self.index, "insert_nodes", nodes, **options)

    def delete(self, keys: Sequence[str], **options: Any) -> Plan[None]:
        # An index fails on an id that its docstore does not have, and only some nodes are there.
        listed = set(self.index.index_struct.nodes_dict.values()).intersection(keys)
        if listed:
            yield method(self.index, "delete_nodes", sorted(listed), delete_from_docstore=True, **options)
        if others := [key for key in keys if key not in listed]:
            yield method(self.index, "delete_nodes", others, **options)

    def key_of(self, row: BaseNode) -> str:
        return row.node_id

    def passage_of(self, row: BaseNode) -> Entry:
        return passage_of(row)

    def _embedded(self, nodes: Sequence[BaseNode]) -> Plan[list[BaseNode]]:
        model = self.index._embed_model
        vectors = yield Step(lambda: embed_nodes(nodes, model), lambda: async_embed_nodes(nodes, model))
        return [node.model_copy(update={"embedding": vectors[node.node_id]}) for node in nodes]


class InDocstore(Nodes):
    """The vector store has only the vectors, as the default one and FAISS have."""

    def listing(self) -> Plan[Listing]:
        yield from ()
        return Listing(list(self.index.index_struct.nodes_dict.values()))

    def _fetch(self, keys: Sequence[str]) -> Plan[list[BaseNode]]:
        nodes = []
        for key in keys:
            if node := (yield method(self.index.docstore, "get_document", key, raise_error=False)):
                nodes.append(node)
        return nodes

    def of_document(self, ref_doc_id: str) -> Plan[list[BaseNode]]:
        known = yield method(self.index.docstore, "get_ref_doc_info", ref_doc_id)
        return (yield from self.fetch(known.node_ids if known else []))

    def replace(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        # `FaissVectorStore` can delete nothing. It keeps the earlier vector too, and both lead to the new node.
        yield from self.insert(nodes)

    def reseal(self, rows: Sequence[BaseNode], seals: Sequence[str]) -> Plan[None]:
        yield blocking(self.index.docstore.add_documents, list(map(sealed, map(as_adopted, rows), seals)))


class InVectorStore(Nodes):
    """The vector store has the nodes whole."""

    def listing(self) -> Plan[Listing]:
        try:
            nodes = yield method(self.store, "get_nodes", None)
        except _UNSUPPORTED as error:
            raise StoreError(f"`{type(self.store).__name__}` cannot list its nodes, so give their `ids`") from error
        return Listing([node.node_id for node in nodes], "it may have cut its list at a limit; give `ids` to be sure")

    def _fetch(self, keys: Sequence[str]) -> Plan[list[BaseNode]]:
        return (yield from self._get_nodes(node_ids=list(dict.fromkeys(keys))))

    def of_document(self, ref_doc_id: str) -> Plan[list[BaseNode]]:
        filters = MetadataFilters(filters=[MetadataFilter(key="ref_doc_id", value=ref_doc_id)])
        return (yield from self._get_nodes(node_ids=None, filters=filters))

    def replace(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        # The embedder may fail, so it is asked before anything is deleted.
        yield from self._replace_in_store((yield from self._embedded(nodes)))
        yield from self._replace_in_docstore(nodes)

    def reseal(self, rows: Sequence[BaseNode], seals: Sequence[str]) -> Plan[None]:
        nodes = list(map(sealed, map(as_adopted, rows), seals))
        yield from self._reseal_in_store(nodes)
        yield from self._replace_in_docstore(nodes)

    def _reseal_in_store(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        yield from self._replace_in_store((yield from self._embedded(nodes)))

    def _replace_in_store(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        """Given an id that they have, some stores keep the old node, and some keep both."""
        yield self._add(nodes)
        copies = yield from self.fetch([node.node_id for node in nodes])
        for node in nodes:
            if [passage_of(copy) for copy in copies if copy.node_id == node.node_id] != [passage_of(node)]:
                yield method(self.store, "delete_nodes", [node.node_id])
                yield self._add([node])

    def _replace_in_docstore(self, nodes: Sequence[BaseNode]) -> Plan[None]:
        """An index keeps a second copy of some nodes, such as images, and retrieves that one."""
        listed = self.index.index_struct.nodes_dict
        copies = [node.model_copy(update={"embedding": None}) for node in nodes if node.node_id in listed]
        if copies:
            yield blocking(self.index.docstore.add_documents, copies)

    def _get_nodes(self, **arguments: Any) -> Plan[list[BaseNode]]:
        try:
            return list((yield method(self.store, "get_nodes", **arguments)))
        except _UNSUPPORTED as error:
            raise CannotFetchError(self.store) from error

    def _add(self, nodes: Sequence[BaseNode]) -> Step:
        return Step(lambda: self.store.add(list(nodes)), lambda: self.store.async_add(list(nodes)))
