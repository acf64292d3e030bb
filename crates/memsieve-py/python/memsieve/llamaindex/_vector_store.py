"""The index's vector store behind the guard, for what writes straight to a store, as `VectorMemoryBlock` does."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from llama_index.core.bridge.pydantic import Field
from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.types import (
    BasePydanticVectorStore,
    MetadataFilters,
    VectorStoreQuery,
    VectorStoreQueryResult,
)

from .._adapter import Adapter, Found, Plan, arun, method, run
from ..errors import InputError
from ._nodes import passage_of

if TYPE_CHECKING:
    from ._guard import IndexGuard
else:
    # That module imports this one, and pydantic needs a class.
    IndexGuard = Adapter

_Hit = tuple[BaseNode, float | None]


class GuardedVectorStore(BasePydanticVectorStore):
    """`IndexGuard.vector_store` makes one. It screens and filters by itself, so use no transform or postprocessor."""

    stores_text: bool = True
    adapter: IndexGuard = Field(exclude=True)

    @property
    def client(self) -> None:
        """The store's own client would bypass the guard."""

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        return [node.node_id for node in self.adapter.insert_nodes(nodes, **kwargs)]

    async def async_add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        return [node.node_id for node in await self.adapter.ainsert_nodes(nodes, **kwargs)]

    def delete(self, ref_doc_id: str, **kwargs: Any) -> None:
        self.adapter.delete_ref_doc(ref_doc_id, **kwargs)

    async def adelete(self, ref_doc_id: str, **kwargs: Any) -> None:
        await self.adapter.adelete_ref_doc(ref_doc_id, **kwargs)

    def delete_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None, **kwargs: Any
    ) -> None:
        self.adapter.delete_nodes(_only_ids(node_ids, filters), **kwargs)

    async def adelete_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None, **kwargs: Any
    ) -> None:
        await self.adapter.adelete_nodes(_only_ids(node_ids, filters), **kwargs)

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        return run(self._query(query, kwargs))

    async def aquery(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        return await arun(self._query(query, kwargs))

    def _query(self, query: VectorStoreQuery, options: dict[str, Any]) -> Plan[VectorStoreQueryResult]:
        def first(count: int) -> Plan[Found[_Hit]]:
            store = self.adapter._needed_index().vector_store
            result = yield method(store, "query", dataclasses.replace(query, similarity_top_k=count), **options)
            nodes = result.nodes or []
            hits = zip(nodes, result.similarities or [None] * len(nodes), strict=True)
            return [(hit, passage_of(hit[0])) for hit in hits]

        read = yield from self.adapter._read(query.query_str, query.query_embedding)
        hits = yield from read.top(query.similarity_top_k, first)
        nodes = [node for node, _ in hits]
        scores = [score for _, score in hits if score is not None]
        return VectorStoreQueryResult(
            nodes, scores if len(scores) == len(nodes) else None, [one.node_id for one in nodes]
        )


def _only_ids(node_ids: list[str] | None, filters: MetadataFilters | None) -> list[str]:
    if node_ids is None or filters is not None:
        raise InputError("memsieve deletes nodes only by their ids, since a filter may match another scope's")
    return node_ids
