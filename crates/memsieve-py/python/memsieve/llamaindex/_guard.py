"""The adapter for one index."""

import uuid
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from llama_index.core import Settings, VectorStoreIndex
from llama_index.core.constants import DEFAULT_SIMILARITY_TOP_K
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.schema import BaseNode, Document, MetadataMode, NodeWithScore, QueryBundle
from llama_index.core.storage.docstore.utils import doc_to_json, json_to_doc

from .._adapter import (
    Adapter,
    OnProgress,
    OnStop,
    Plan,
    Read,
    Step,
    Stopped,
    WriteStoppedWarning,
    arun,
    content_id,
    current_labels,
    method,
    own_rows,
    replaced,
    run,
    search_query,
    unpacked,
)
from ..entries import Entry, Origin, Query
from ..errors import InputError
from ..guard import Guard
from ..reports import Adoption
from ..review import Delivery
from ._access import Nodes
from ._components import GuardPostprocessor, GuardRetriever, GuardTransform
from ._deletion import delete_document, delete_nodes
from ._ingestion import ingest, stopped_documents
from ._nodes import as_adopted, as_stored, has_given_id, passage_of, sealed, text_of
from ._stores import access_to
from ._vector_store import GuardedVectorStore


def _warn(stopped: Stopped) -> None:
    warnings.warn(WriteStoppedWarning(stopped), stacklevel=1)


class IndexGuard(Adapter):
    """Screens the nodes that go into an index, and filters those that come out. The index itself is not changed.

    A node is screened as the LLM sees it, with its metadata. So put the `transform` after splitters and extractors,
    and the `postprocessor` first. `name` tells this index from others that share the guard's state. Released nodes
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
        self.index = index
        self._default_scope = scope
        self._also_in = also_in
        self.transform = GuardTransform(adapter=self)
        self.postprocessor = GuardPostprocessor(adapter=self)

    @property
    def vector_store(self) -> GuardedVectorStore:
        """The index's vector store behind the guard, as for a `VectorMemoryBlock`."""
        if not self._needed_index().vector_store.stores_text:
            raise InputError("the index's vector store keeps no text, so use `insert_nodes` and `as_retriever`")
        return GuardedVectorStore(adapter=self)

    def as_retriever(self, similarity_top_k: int = DEFAULT_SIMILARITY_TOP_K, **kwargs: Any) -> GuardRetriever:
        """The index's retriever, filtered. Unlike the postprocessor, it fills the places of dropped nodes."""
        return GuardRetriever(self, similarity_top_k, kwargs)

    def insert_nodes(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        """Screens nodes, and puts those that pass into the index, in place of any with their ids. It returns them."""
        return run(self._insert(nodes, kwargs))

    async def ainsert_nodes(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        return await arun(self._insert(nodes, kwargs))

    def ingest(self, pipeline: IngestionPipeline, documents: Sequence[Document] = ()) -> list[BaseNode]:
        """Runs a pipeline that has the transform. If a node of a changed document is stopped, the old version stays."""
        return run(ingest(self, pipeline, documents))

    async def aingest(self, pipeline: IngestionPipeline, documents: Sequence[Document] = ()) -> list[BaseNode]:
        return await arun(ingest(self, pipeline, documents))

    def delete_nodes(self, node_ids: Sequence[str], **kwargs: Any) -> None:
        """Deletes nodes of this scope from the index and its docstore, and their text from the guard's state."""
        run(delete_nodes(self, node_ids, kwargs))

    async def adelete_nodes(self, node_ids: Sequence[str], **kwargs: Any) -> None:
        await arun(delete_nodes(self, node_ids, kwargs))

    def delete_ref_doc(self, ref_doc_id: str, **kwargs: Any) -> None:
        """As `delete_nodes`, for all the nodes of a document."""
        run(delete_document(self, ref_doc_id, kwargs))

    async def adelete_ref_doc(self, ref_doc_id: str, **kwargs: Any) -> None:
        await arun(delete_document(self, ref_doc_id, kwargs))

    def adopt(
        self,
        queries: Iterable[Query | str] = (),
        *,
        ids: Sequence[str] | None = None,
        scope_of: Callable[[BaseNode], str | None] | None = None,
        calibrate: bool = True,
        on_progress: OnProgress | None = None,
    ) -> Adoption:
        """Calibrates on the index's nodes, seals them, and holds what looks like poison.

        Give `ids` if the store cannot list them all, and `scope_of` if they are of several scopes.
        """
        return run(self._adopt_all(queries, ids, scope_of, calibrate, on_progress))

    async def aadopt(
        self,
        queries: Iterable[Query | str] = (),
        *,
        ids: Sequence[str] | None = None,
        scope_of: Callable[[BaseNode], str | None] | None = None,
        calibrate: bool = True,
        on_progress: OnProgress | None = None,
    ) -> Adoption:
        return await arun(self._adopt_all(queries, ids, scope_of, calibrate, on_progress))

    def _scope(self) -> str | None:
        return current_labels().scope or self._default_scope

    def _cache_key(self) -> str:
        # In a conversation a verdict depends on all that it has seen. And `ingest` must hear of each stop.
        if current_labels().conversation or stopped_documents.get() is not None:
            return str(uuid.uuid4())
        scope = self._scope()
        return content_id(
            self.guard.screening_id(scope), self.name, scope, self._given_origin(), current_labels().source
        )

    def _needed_index(self) -> VectorStoreIndex:
        if self.index is None:
            raise InputError("set the IndexGuard's `index` first")
        return self.index

    def _access(self) -> Nodes:
        return access_to(self._needed_index())

    def _deliver(self) -> Plan[int]:
        self._needed_index()
        return (yield from super()._deliver())

    def _transform(self, nodes: Sequence[BaseNode]) -> Plan[list[BaseNode]]:
        existing = {} if self.index is None else (yield from self._prepare_write(nodes))
        stopped: list[Stopped] = []
        admitted = yield from self._admitted(nodes, existing, stopped)
        return (yield from self._report(stopped, admitted))

    def _insert(self, nodes: Sequence[BaseNode], options: dict[str, Any]) -> Plan[list[BaseNode]]:
        self._seal_check.before_write()
        access = self._access()
        existing = yield from self._prepare_write(nodes)
        stopped: list[Stopped] = []
        admitted = yield from self._admitted(nodes, existing, stopped)
        latest = {node.node_id: node for node in admitted}
        if new := [node for id, node in latest.items() if id not in existing]:
            yield from access.insert(new, **options)
        if known := [node for id, node in latest.items() if id in existing]:
            yield from access.replace(known)
        overwritten = [passage_of(existing[node.node_id]) for node in known]
        yield from self._forget_overwritten(overwritten, map(text_of, admitted), self._scope())
        yield from self._seal_check.after_write(access, [node.node_id for node in new])
        return (yield from self._report(stopped, admitted))

    def _prepare_write(self, nodes: Sequence[BaseNode]) -> Plan[dict[str, BaseNode]]:
        """Stores what was released, and gives the nodes that these would replace."""
        yield from self._catch_up()
        scope = self._scope()
        must_know = scope is not None and any(map(has_given_id, nodes))
        return (yield from own_rows(self._access(), [node.node_id for node in nodes], scope, must_know=must_know))

    def _admitted(
        self, given: Sequence[BaseNode], existing: dict[str, BaseNode], stopped: list[Stopped]
    ) -> Plan[list[BaseNode]]:
        nodes = [sealed(as_stored(node), None) for node in given]
        scope = self._scope()
        entries = []
        for node in nodes:
            earlier = passage_of(existing[node.node_id]) if node.node_id in existing else None
            # A splitter draws new ids on every run.
            id = self._id_for(scope, text_of(node)) if node.source_node and earlier is None else node.node_id
            entries.append((yield from self._entry_of(node, id, scope, replaces=replaced(earlier))))
        seals = yield from self._screen(entries, stopped)
        if (documents := stopped_documents.get()) is not None:
            documents.update(
                node.ref_doc_id or node.node_id for node, seal in zip(nodes, seals, strict=True) if not seal
            )
        return [sealed(node, seal) for node, seal in zip(nodes, seals, strict=True) if seal]

    def _read(self, text: str | None, embedding: list[float] | None) -> Plan[Read]:
        if self.index is not None:
            yield from self._catch_up()
        query = search_query(text, self._scope(), (yield from self._vector(text, is_query=True, known=embedding)))
        return Read(self.guard, query, self._also_in)

    def _filter(self, hits: Sequence[NodeWithScore], bundle: QueryBundle | None) -> Plan[list[NodeWithScore]]:
        read = yield from (self._read(bundle.query_str, bundle.embedding) if bundle else self._read(None, None))
        return (yield from read.kept([(hit, passage_of(hit.node)) for hit in hits]))

    def _entry_of(self, node: BaseNode, id: str, scope: str | None, **more: Any) -> Plan[Entry]:
        vector = None
        if self._space:
            vector = yield from self._vector(node.get_content(MetadataMode.EMBED), known=node.embedding)
        record = doc_to_json(node.model_copy(update={"embedding": None}))
        return self._entry(text_of(node), id, scope, record, vector=vector, **more)

    def _adopt_all(
        self,
        queries: Iterable[Query | str],
        ids: Sequence[str] | None,
        scope_of: Callable[[BaseNode], str | None] | None,
        calibrate: bool,
        on_progress: OnProgress | None,
    ) -> Plan[Adoption]:
        def memory_of(node: BaseNode) -> Plan[Entry]:
            scope = scope_of(node) if scope_of else self._scope()
            return self._entry_of(as_adopted(node), node.node_id, scope, seal=passage_of(node).seal)

        return self._adopt(self._access(), memory_of, queries, ids, calibrate, on_progress)

    def _store(self, delivery: Delivery) -> Plan[None]:
        access = self._access()
        key, row = yield from self._place_for(access, delivery)
        node = sealed(json_to_doc(unpacked(delivery.entry.metadata)), delivery.entry.seal)
        node.id_ = key
        if row is None:
            yield from access.insert([node])
        elif delivery.entry.seal and sealed(row, None).hash == sealed(node, None).hash:
            yield from access.reseal([row], [delivery.entry.seal])
        else:
            yield from access.replace([node])
            yield from self._forget_overwritten([passage_of(row)], [delivery.entry.text], delivery.entry.scope)

    def _embed(self, text: str, is_query: bool) -> Step:
        model = self.index._embed_model if self.index else Settings.embed_model
        return method(model, "get_query_embedding" if is_query else "get_text_embedding", text)
