"""Runs a pipeline that has a docstore. Its own `run` deletes a changed document before any transform sees the new one."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING

from llama_index.core.ingestion import DocstoreStrategy, IngestionPipeline
from llama_index.core.schema import BaseNode, Document

from .._adapter import Plan, Step, blocking, method
from ..errors import InputError
from ._deletion import own_nodes_of
from ._nodes import passage_of, text_of

if TYPE_CHECKING:
    from ._guard import IndexGuard

stopped_documents: ContextVar[set[str] | None] = ContextVar("memsieve_stopped_documents", default=None)
"""While a pipeline is run here, the transform adds the id of each document with a stopped node."""


def ingest(sieve: "IndexGuard", pipeline: IngestionPipeline, given: Sequence[Document]) -> Plan[list[BaseNode]]:
    if not any(step is sieve.transform for step in pipeline.transformations):
        raise InputError("the pipeline does not have this guard's `transform`")
    docstore = pipeline.docstore
    store = pipeline.vector_store
    if docstore is None or store is None or pipeline.docstore_strategy == DocstoreStrategy.DUPLICATES_ONLY:
        return list((yield method(pipeline, "run", documents=list(given))))

    # A released node must be in the store before the nodes of its document are looked up.
    yield from sieve._catch_up()
    documents = pipeline._prepare_inputs(list(given), None)
    earlier_hashes = {}
    for document in documents:
        earlier_hashes[document.id_] = yield method(docstore, "get_document_hash", document.id_)
    changed = [document for document in documents if earlier_hashes[document.id_] != document.hash]
    outdated = [document.id_ for document in changed if earlier_hashes[document.id_]]
    if pipeline.docstore_strategy == DocstoreStrategy.UPSERTS_AND_DELETE:
        known = yield method(docstore, "get_all_document_hashes")
        outdated += sorted(set(known.values()) - earlier_hashes.keys())
    old_nodes = {}
    for id in outdated:
        old_nodes[id] = yield from own_nodes_of(sieve, id)

    nodes, stopped = yield from _transformed(pipeline, changed)
    # Its hash stays too, so the next run tries the new version again.
    kept_as_it_was = stopped.intersection(outdated)
    nodes = [node for node in nodes if (node.ref_doc_id or node.node_id) not in kept_as_it_was]
    changed = [document for document in changed if document.id_ not in kept_as_it_was]
    deleted = [id for id in outdated if id not in kept_as_it_was]

    for id in deleted:
        # Another scope may have nodes of the same document id.
        node_ids = [node.node_id for node in old_nodes[id]]
        yield method(store, "delete_nodes", node_ids) if node_ids else method(store, "delete", id)
        yield method(docstore, "delete_ref_doc", id, raise_error=False)
        yield method(docstore, "delete_document", id, raise_error=False)
    if embedded := [node for node in nodes if node.embedding is not None]:
        yield Step(lambda: store.add(embedded), lambda: store.async_add(embedded))
    yield blocking(docstore.add_documents, changed)

    overwritten = [passage_of(node) for id in deleted for node in old_nodes[id]]
    yield from sieve._forget_overwritten(overwritten, map(text_of, nodes), sieve._scope())
    return nodes


def _transformed(pipeline: IngestionPipeline, documents: Sequence[BaseNode]) -> Plan[tuple[list[BaseNode], set[str]]]:
    """The admitted nodes, and the ids of the documents that had one stopped. Nothing is stored."""
    stopped: set[str] = set()
    if not documents:
        return [], stopped
    transforms_only = pipeline.model_copy(update=dict.fromkeys(("docstore", "vector_store", "documents", "readers")))
    token = stopped_documents.set(stopped)
    try:
        return list((yield method(transforms_only, "run", nodes=documents))), stopped
    finally:
        stopped_documents.reset(token)
