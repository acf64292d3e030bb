"""A guard for a LlamaIndex index: a transform for what goes in, and a postprocessor for what comes out."""

import uuid
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from llama_index.core import Settings, VectorStoreIndex
from llama_index.core.bridge.pydantic import Field
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import BaseNode, MetadataMode, NodeWithScore, QueryBundle, TransformComponent
from llama_index.core.storage.docstore.utils import doc_to_json, json_to_doc

from ._adapter import (
    SEAL_KEY,
    Adapter,
    OnStop,
    Plan,
    Step,
    Stopped,
    WriteStoppedWarning,
    arun,
    blocking,
    content_id,
    current_labels,
    kept,
    log_id,
    method,
    run,
    search_query,
    stored_memory,
    stored_seal,
)
from .entries import Entry, Origin, Query, StoredMemory
from .errors import InputError
from .guard import Guard
from .reports import Adoption
from .review import Delivery

__all__ = ["GuardPostprocessor", "GuardTransform", "IndexGuard"]


def _warn(stopped: Stopped) -> None:
    warnings.warn(WriteStoppedWarning(stopped), stacklevel=1)


class IndexGuard(Adapter):
    """Has a `transform` that screens and seals nodes, and a `postprocessor` that filters retrieved ones.

    A node is screened as the LLM sees it, with its metadata. So put the transform after splitters and extractors,
    and the postprocessor first. `name` tells this index from others that share the guard's state. Released nodes
    go into `index`, which may be None until you set it. A stopped node gives a `WriteStoppedWarning`, unless you give
    `on_stop`: an exception would lose the rest of the batch.
    """

    def __init__(
        self,
        index: VectorStoreIndex | None,
        guard: Guard,
        *,
        name: str,
        origin: Origin | None = None,
        scope: str | None = None,
        also_in: Sequence[str] = ("",),
        on_stop: OnStop = _warn,
        space: str | None = None,
    ) -> None:
        super().__init__(guard, name, origin, on_stop, space)
        self.index, self._default_scope, self._also_in = index, scope, also_in
        self.transform = GuardTransform(adapter=self)
        self.postprocessor = GuardPostprocessor(adapter=self)

    def adopt(
        self,
        queries: Iterable[Query | str] = (),
        *,
        scope_of: Callable[[BaseNode], str | None] | None = None,
        calibrate: bool = True,
    ) -> Adoption:
        """Calibrates on the index's nodes, seals them, and holds what looks like poison.

        Give `scope_of` if they are of several scopes.
        """
        return run(self._adopt_all(queries, scope_of, calibrate))

    async def aadopt(
        self,
        queries: Iterable[Query | str] = (),
        *,
        scope_of: Callable[[BaseNode], str | None] | None = None,
        calibrate: bool = True,
    ) -> Adoption:
        return await arun(self._adopt_all(queries, scope_of, calibrate))

    def _scope(self) -> str | None:
        return current_labels().scope or self._default_scope

    def _cache_key(self) -> str:
        if current_labels().conversation:
            # A verdict then depends on all that the conversation has seen, so none is reused.
            return str(uuid.uuid4())
        scope = self._scope()
        return content_id(
            self.guard.screening_id(scope), self.name, scope, self._given_origin(), current_labels().source
        )

    def _needed_index(self) -> VectorStoreIndex:
        if self.index is None:
            raise InputError("set the IndexGuard's `index` first")
        return self.index

    def _deliver(self) -> Plan[int]:
        self._needed_index()
        return (yield from super()._deliver())

    def _transform(self, nodes: Sequence[BaseNode]) -> Plan[list[BaseNode]]:
        if self.index is not None:
            yield from self._catch_up()
        nodes, scope, entries = [_sealed(node, None) for node in nodes], self._scope(), []
        for node in nodes:
            # A splitter draws new ids on every run.
            id = content_id(scope, _text(node)) if node.source_node else node.node_id
            replaces = yield from self._existing(node.node_id)
            entries.append((yield from self._entry_of(node, id, scope, replaces)))
        stopped: list[Stopped] = []
        seals = yield from self._screen(entries, stopped)
        return (
            yield from self._report(
                stopped, [_sealed(node, seal) for node, seal in zip(nodes, seals, strict=True) if seal]
            )
        )

    def _existing(self, id: str) -> Plan[StoredMemory | None]:
        """The memory under this id. It matters only in a conversation, and not every store can fetch it."""
        if self.index is None or not current_labels().conversation:
            return None
        if self.index.vector_store.stores_text:
            try:
                nodes = yield method(self.index.vector_store, "get_nodes", [id])
            except NotImplementedError:
                return None
            node = next(iter(nodes), None)
        else:
            node = yield method(self.index.docstore, "get_document", id, raise_error=False)
        return None if node is None else stored_memory(Entry(_text(node), seal=_seal(node)))

    def _filter(self, hits: Sequence[NodeWithScore], bundle: QueryBundle | None) -> Plan[list[NodeWithScore]]:
        if self.index is not None:
            yield from self._catch_up()
        text, embedding = (bundle.query_str, bundle.embedding) if bundle else (None, None)
        query = search_query(text, self._scope(), (yield from self._vector(text, is_query=True, known=embedding)))
        found = [(hit, Entry(_text(hit.node), log_id(hit.node_id), seal=_seal(hit.node))) for hit in hits]
        return (yield from kept(self.guard, query, found, self._also_in))

    def _entry_of(
        self, node: BaseNode, id: str, scope: str | None, replaces: StoredMemory | None = None
    ) -> Plan[Entry]:
        vector = yield from self._vector(node.get_content(MetadataMode.EMBED), known=node.embedding)
        record = doc_to_json(node.model_copy(update={"embedding": None}))
        return self._entry(_text(node), id, scope, record, seal=_seal(node), vector=vector, replaces=replaces)

    def _adopt_all(
        self, queries: Iterable[Query | str], scope_of: Callable[[BaseNode], str | None] | None, calibrate: bool
    ) -> Plan[Adoption]:
        index, memories = self._needed_index(), []
        if index.vector_store.stores_text:
            nodes = yield method(index.vector_store, "get_nodes", None)
        else:
            nodes = yield method(index.docstore, "get_nodes", list(index.index_struct.nodes_dict.values()))
        for node in nodes:
            memories.append(
                (yield from self._entry_of(node, node.node_id, scope_of(node) if scope_of else self._scope()))
            )
        adoption = yield from self._adopt(memories, queries, calibrate)
        sealed = [_sealed(node, seal) for node, seal in zip(nodes, adoption.seals, strict=True) if seal]
        if index.vector_store.stores_text:
            for node in sealed:
                yield from self._upsert(node)
        else:
            yield blocking(index.docstore.add_documents, sealed, allow_update=True)
        return adoption

    def _store(self, delivery: Delivery) -> Plan[None]:
        node = _sealed(json_to_doc(delivery.entry.metadata), delivery.entry.seal)
        node.id_ = delivery.key
        yield from self._upsert(node)

    def _upsert(self, node: BaseNode) -> Plan[None]:
        index = self._needed_index()
        yield method(index, "insert_nodes", [node])
        if not index.vector_store.stores_text:
            return
        # Given an id that they have, some stores keep the old node, and some keep both.
        try:
            copies = yield method(index.vector_store, "get_nodes", [node.node_id])
        except NotImplementedError:
            return
        if any(_seal(copy) != _seal(node) for copy in copies) or len(copies) > 1:
            yield method(index.vector_store, "delete_nodes", [node.node_id])
            yield method(index, "insert_nodes", [node])

    def _embed(self, text: str, is_query: bool) -> Step:
        model = self.index._embed_model if self.index else Settings.embed_model
        return method(model, "get_query_embedding" if is_query else "get_text_embedding", text)


class GuardTransform(TransformComponent):
    adapter: IndexGuard = Field(exclude=True)

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> Sequence[BaseNode]:
        return run(self.adapter._transform(nodes))

    async def acall(self, nodes: Sequence[BaseNode], **kwargs: Any) -> Sequence[BaseNode]:
        return await arun(self.adapter._transform(nodes))

    @classmethod
    def class_name(cls) -> str:
        return "GuardTransform"

    def to_dict(self, **kwargs: Any) -> dict[str, Any]:
        """A pipeline's cache is keyed by this, and must not reuse the verdicts of another policy or scope."""
        return super().to_dict(**kwargs) | {"screening": self.adapter._cache_key()}

    def __getstate__(self) -> NoReturn:
        raise TypeError(
            "memsieve's transform cannot be sent to another process; run the pipeline without `num_workers`"
        )


class GuardPostprocessor(BaseNodePostprocessor):
    adapter: IndexGuard = Field(exclude=True)

    @classmethod
    def class_name(cls) -> str:
        return "GuardPostprocessor"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return run(self.adapter._filter(nodes, query_bundle))

    async def _apostprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return await arun(self.adapter._filter(nodes, query_bundle))


def _text(node: BaseNode) -> str:
    """What the LLM is shown. The metadata is sorted, since a database may reorder it."""
    return node.model_copy(update={"metadata": dict(sorted(node.metadata.items()))}).get_content(MetadataMode.LLM)


def _seal(node: BaseNode) -> str | None:
    return stored_seal(node.metadata.get(SEAL_KEY))


def _sealed(node: BaseNode, seal: str | None) -> BaseNode:
    """A copy with this seal or none, hidden from the LLM and the embedding model."""
    metadata = {key: value for key, value in node.metadata.items() if key != SEAL_KEY}
    hidden = {
        keys: sorted({*getattr(node, keys), SEAL_KEY})
        for keys in ("excluded_embed_metadata_keys", "excluded_llm_metadata_keys")
    }
    return node.model_copy(update={"metadata": metadata | ({SEAL_KEY: seal} if seal else {}), **hidden})
