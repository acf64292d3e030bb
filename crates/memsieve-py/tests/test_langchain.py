import asyncio
import inspect

import pytest
from langchain_core.documents import Document
from langchain_core.vectorstores import VectorStore

import memsieve
from frameworks import LangChain
from memsieve.langchain import GuardCompressor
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
