import asyncio
import inspect

import pytest
from langchain_classic.retrievers import ParentDocumentRetriever
from langchain_core.documents import Document
from langchain_core.stores import InMemoryStore
from langchain_core.vectorstores import VectorStore
from langchain_text_splitters import CharacterTextSplitter

import memsieve
from frameworks import LangChain
from memsieve.langchain import GuardCompressor, GuardedVectorStore
from story import HONEST, PLANTED, POISON, QUESTION, embed

SEARCHES = [name for name, _ in inspect.getmembers(VectorStore) if name.startswith(("similarity_", "max_marginal_"))]


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def app(request, guard):
    app = LangChain(request.param)
    app.store._select_relevance_score_fn = lambda: abs
    app.protect(guard)
    app.write(HONEST[0])
    app.plant(PLANTED)
    return app


def texts(hits):
    return [(hit if isinstance(hit, Document) else hit[0]).page_content for hit in hits]


@pytest.mark.parametrize("name", SEARCHES)
def test_every_search_is_filtered(app, name):
    wanted = embed(QUESTION) if name.endswith("by_vector") else QUESTION
    assert PLANTED in texts(app.call(app.store, name, wanted))
    assert texts(app.call(app.adapter, name, wanted)) == [HONEST[0]]


def test_the_other_reads_are_filtered(app):
    for kind in ("similarity", "mmr", "similarity_score_threshold"):
        assert texts(app.call(app.adapter, "search", QUESTION, kind)) == [HONEST[0]]
    assert texts(app.call(app.adapter, "get_by_ids", list(app.store.store))) == [HONEST[0]]
    assert texts(app.adapter.similarity_search_with_score_by_vector(embed(QUESTION))) == [HONEST[0]]


def test_admitted_documents_keep_their_ids_and_the_callers_are_not_changed(app):
    documents = [Document(POISON), Document(HONEST[1], metadata={"page": 2})]
    with pytest.raises(memsieve.WriteStopped) as error:
        app.call(app.adapter, "add_documents", documents, ids=["bad", "good"])
    assert error.value.result == ["good"]
    assert app.store.get_by_ids(["good"])[0].metadata["page"] == 2
    assert documents[1] == Document(HONEST[1], metadata={"page": 2})


def test_a_namespace_is_a_scope(app):
    with pytest.raises(memsieve.WriteStopped) as error:
        app.call(app.adapter, "add_texts", [POISON], namespace="bob")
    assert error.value.stopped[0].entry.scope == "bob"


def test_the_compressor_filters_any_retrievers_documents(app, guard):
    found = app.store.similarity_search(QUESTION)
    compressor = GuardCompressor(guard=guard, scope="ada")
    assert texts(compressor.compress_documents(found, QUESTION)) == [HONEST[0]]
    with memsieve.labels(scope="bob"):
        assert asyncio.run(compressor.acompress_documents(found, QUESTION)) == []


@pytest.fixture
def parents(guard):
    """A retriever whose parts are the lines of its documents, and the stops that it was told of."""
    told = []
    store = GuardedVectorStore(LangChain(False).store, guard, name="notes", on_stop=told.append)
    splitter = CharacterTextSplitter("\n", chunk_size=1, chunk_overlap=0)
    return ParentDocumentRetriever(
        vectorstore=store, docstore=store.parents(InMemoryStore()), child_splitter=splitter
    ), told


def test_a_parent_is_withheld_until_it_and_its_stopped_part_are_released(parents, guard):
    retriever, told = parents
    mixed = f"{HONEST[0]}\n{POISON}"
    retriever.add_documents([Document(mixed), Document(HONEST[1])])
    part, whole = (stopped.verdict.held for stopped in told)
    assert texts(retriever.invoke(QUESTION)) == [HONEST[1]]
    guard.review.release(whole)
    assert texts(asyncio.run(retriever.ainvoke(QUESTION))) == [HONEST[1]]
    guard.review.release(part)
    assert sorted(texts(retriever.invoke(QUESTION))) == sorted([mixed, HONEST[1]])
    assert all(list(parent.metadata) == ["memsieve_seal"] for parent in retriever.docstore.inner.store.values())


def test_parents_are_filtered_adopted_and_kept_to_their_scope(parents):
    docstore = parents[0].docstore
    docstore.inner.mset([("bad", Document(PLANTED)), ("good", Document(HONEST[0]))])
    assert [bool(parent) for parent in docstore.mget(["bad", "gone", "good"])] == [False, False, True]
    assert str(docstore.adopt()) == "of 2 memories, sealed 1 and held 1; did not calibrate"
    with memsieve.labels(scope="bob"), pytest.raises(memsieve.InputError, match="another scope"):
        docstore.mdelete(["good"])
    docstore.mdelete(["good"])
    assert list(docstore.yield_keys()) == ["bad"]


def test_a_read_that_was_filled_is_one_search_and_shows_the_conversation_only_what_it_gave(app, guard, monkeypatch):
    app.write(HONEST[1])
    recorded = []
    for name in ("filter", "filter_each"):

        def record(query, passages, also_in, name=name):
            recorded.append((name, len(passages)))
            return getattr(memsieve.Guard, name)(guard, query, passages, also_in=also_in)

        monkeypatch.setattr(guard, name, record)
    assert len(app.adapter.similarity_search(PLANTED, k=1)) == 1
    assert recorded == [("filter", 1), ("filter_each", 1)]


def test_adopted_parents_get_their_own_scopes(parents):
    docstore = parents[0].docstore
    docstore.inner.mset([("key", Document(HONEST[0], metadata={"user": "ada"}))])
    docstore.adopt(scope_of=lambda document: document.metadata["user"])
    for scope, is_shown in [("ada", True), ("bob", False)]:
        with memsieve.labels(scope=scope):
            assert bool(docstore.mget(["key"])[0]) == is_shown
