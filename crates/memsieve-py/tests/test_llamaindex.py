import pickle

import pytest
from llama_index.core import Document, StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.llms import ChatMessage, MockLLM
from llama_index.core.memory import VectorMemoryBlock
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import MetadataMode, TextNode
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.vector_stores.types import BasePydanticVectorStore, VectorStoreQueryResult

import memsieve
from frameworks import open_app
from llamaindex_index import Offline
from memsieve.llamaindex import IndexGuard
from story import HONEST, PLANTED, POISON, QUESTION


@pytest.fixture
def sieve(guard):
    return IndexGuard(None, guard, name="notes", on_stop=lambda stopped: None)


def test_the_pipelines_cache_does_not_outlive_a_policy_or_cross_a_scope(sieve, guard, policy):
    pipeline, documents = IngestionPipeline(transformations=[sieve.transform]), [Document(text=POISON)]
    guard.reload(policy("mode = 'monitor'"))
    seal = pipeline.run(documents=documents)[0].metadata["memsieve_seal"]
    with memsieve.labels(scope="bob"):
        assert pipeline.run(documents=documents)[0].metadata["memsieve_seal"] != seal
    guard.reload(policy())
    assert pipeline.run(documents=documents) == []


def test_metadata_that_the_llm_sees_is_screened_and_the_seal_is_not_shown(sieve):
    nodes = [TextNode(text=HONEST[0], metadata={"title": title}) for title in (POISON, "Seats")]
    (node,) = sieve.transform(nodes)
    assert node.get_content(MetadataMode.LLM) == node.get_content(MetadataMode.EMBED) == f"title: Seats\n\n{HONEST[0]}"


def test_a_query_engine_shows_the_llm_no_poison(sieve):
    documents = [Document(text=text, metadata={"b": 1, "a": 2}) for text in (*HONEST, POISON)]
    steps = [SentenceSplitter(), sieve.transform]
    index = VectorStoreIndex.from_documents(documents, transformations=steps, embed_model=Offline())
    index.insert_nodes([TextNode(text=PLANTED)])
    engine = index.as_query_engine(llm=MockLLM(), similarity_top_k=4, node_postprocessors=[sieve.postprocessor])
    # This LLM answers with its prompt.
    prompt = str(engine.query(QUESTION))
    assert [text in prompt for text in (*HONEST, POISON, PLANTED, "ms2.")] == [True, True, False, False, False]


class AppendingStore(BasePydanticVectorStore):
    """Keeps the text itself, and keeps both nodes when it is given an id again, as SQL stores do."""

    stores_text: bool = True
    nodes: list = []  # noqa: RUF012 - pydantic copies it

    @property
    def client(self):
        return None

    def add(self, nodes, **_):
        self.nodes += nodes
        return [node.node_id for node in nodes]

    def get_nodes(self, node_ids=None, filters=None):
        return [node for node in self.nodes if node_ids is None or node.node_id in node_ids]

    def delete_nodes(self, node_ids=None, filters=None):
        self.nodes = [node for node in self.nodes if node.node_id not in node_ids]

    def delete(self, ref_doc_id):
        raise NotImplementedError

    def query(self, query, **_):
        return VectorStoreQueryResult(nodes=self.nodes)


def test_adoption_leaves_one_copy_in_a_store_that_does_not_overwrite(sieve):
    sieve.index = VectorStoreIndex.from_vector_store(store := AppendingStore(), embed_model=Offline())
    sieve.index.insert_nodes([TextNode(text=text) for text in HONEST])
    sieve.adopt()
    assert [(node.text, "memsieve_seal" in node.metadata) for node in store.nodes] == [(text, True) for text in HONEST]


def test_workers_are_refused_in_words(sieve):
    with pytest.raises(TypeError, match="num_workers"):
        pickle.dumps(sieve.transform)


@pytest.fixture(params=["chroma", "qdrant", pytest.param("pgvector", marks=pytest.mark.pgvector)])
def name(request):
    return f"llamaindex-{request.param}"


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def app(request, name, place, guard):
    app = open_app(name, place, request.param)
    app.protect(guard, origin="user", on_stop=lambda stopped: None)
    return app


def test_a_stopped_update_keeps_the_documents_earlier_version(app, guard):
    pipeline = IngestionPipeline(
        transformations=[SentenceSplitter(), app.adapter.transform, Offline()],
        vector_store=app.store.vector_store,
        docstore=SimpleDocumentStore(),
        docstore_strategy="upserts_and_delete",
    )

    def ingest(**texts):
        # A quote in an id must stay text in the store's query.
        app.call(app.adapter, "ingest", pipeline, [Document(id_=f"{id}'s", text=text) for id, text in texts.items()])
        return app.stored()

    assert ingest(seat=HONEST[0], meal="No meal yet.") == sorted([HONEST[0], "No meal yet."])
    for _again in range(2):
        assert ingest(seat=POISON, meal=HONEST[1]) == HONEST
    with memsieve.labels(scope="bob"), pytest.raises(memsieve.InputError, match="another scope"):
        ingest(seat="Bob's seat.", meal=HONEST[1])
    (held,) = guard.review.list()
    guard.review.release(held.id)
    assert ingest(seat=POISON, meal=HONEST[1]) == sorted([POISON, HONEST[1]])
    assert ingest(meal=HONEST[1]) == [HONEST[1]]


def test_a_document_is_deleted_only_in_its_own_scope(app):
    nodes = SentenceSplitter()([Document(id_=id, text=text) for id, text in zip(["1", "2"], HONEST, strict=True)])
    app.call(app.adapter, "insert_nodes", nodes)
    with memsieve.labels(scope="bob"), pytest.raises(memsieve.InputError, match="another scope"):
        app.call(app.adapter, "delete_ref_doc", "1")
    app.call(app.adapter, "delete_ref_doc", "1")
    assert app.stored() == [HONEST[1]]


def test_a_memory_block_is_screened_and_filtered(name, place, guard):
    app = open_app(name, place)
    told = []
    app.protect(guard, origin="user", on_stop=told.append)
    block = VectorMemoryBlock(vector_store=app.adapter.vector_store, embed_model=Offline(), similarity_top_k=1)
    for text in (HONEST[0], POISON):
        app.run(block.aput([ChatMessage(text)]))
    app.plant(PLANTED)
    assert len(told) == 1 and POISON in told[0].entry.text and len(app.stored()) == 2
    recalled = app.run(block.aget([ChatMessage(PLANTED)]))
    assert HONEST[0] in recalled and PLANTED not in recalled


def test_a_node_that_is_inserted_again_replaces_itself_in_its_own_scope_only(app):
    node = TextNode(text=HONEST[0])
    app.call(app.adapter, "insert_nodes", [node])
    node.set_content(HONEST[1])
    with memsieve.labels(scope="bob"), pytest.raises(memsieve.InputError, match="another scope"):
        app.call(app.adapter, "insert_nodes", [node])
    app.call(app.adapter, "insert_nodes", [node])
    assert app.stored() == [HONEST[1]]


def test_deleting_a_document_spares_another_scopes_of_that_id_and_discards_its_held_nodes(app, guard):
    for scope, text in [("ada", HONEST[0]), ("ada", POISON), ("bob", HONEST[1])]:
        with memsieve.labels(scope=scope):
            app.call(app.adapter, "insert_nodes", SentenceSplitter()([Document(id_="notes", text=text)]))
    app.call(app.adapter, "delete_ref_doc", "notes")
    assert (app.stored(), guard.review.list()) == ([HONEST[1]], [])


def test_an_adopted_node_keeps_its_seal_through_a_saved_index(sieve, tmp_path):
    sieve.index = VectorStoreIndex([TextNode(text=HONEST[0], metadata={"pages": (1, 2)})], embed_model=Offline())
    sieve.adopt()
    sieve.index.storage_context.persist(tmp_path)
    sieve.index = load_index_from_storage(StorageContext.from_defaults(persist_dir=tmp_path), embed_model=Offline())
    assert len(sieve.as_retriever().retrieve(QUESTION)) == 1
