"""Stores that cannot do all that an adapter asks, or that do it wrongly. Each double has one real store's fault."""

import logging
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.documents import Document
from langchain_core.vectorstores import InMemoryVectorStore, VectorStore
from langgraph.store.base import SearchOp
from langgraph.store.memory import InMemoryStore

import langchain_store
import memsieve
import stores
from frameworks import LangChain, LangGraph, LlamaIndex, Mem0, id_for, open_app, stopped, stopped_write
from story import HONEST, POISON, QUESTION
from support import is_in_state, notes
from test_llamaindex import AppendingStore


def protected(kind, store, guard):
    app = kind(False, store)
    app.protect(guard)
    return app


class Unlisted(VectorStore):
    """A store that memsieve does not know, whose search stops at 40 as an HNSW index does."""

    from_texts = None

    def __init__(self):
        self.memory = InMemoryVectorStore(langchain_store.Offline())

    def add_documents(self, documents, ids=None, **_):
        return self.memory.add_documents(documents, ids)

    def similarity_search(self, query, k=4, **_):
        return self.memory.similarity_search(query, min(k, 40))

    def get_by_ids(self, ids):
        return self.memory.get_by_ids(ids)

    def delete(self, ids=None, **_):
        self.memory.delete(ids)


class WithoutFetch(Unlisted):
    get_by_ids = VectorStore.get_by_ids


def test_a_listing_that_may_be_cut_short_is_not_called_complete(guard, caplog):
    app = protected(LangChain, Unlisted(), guard)
    app.plant_all(notes(60))
    adoption = app.adopt(calibrate=False)
    assert not adoption.is_complete and len(adoption.seals) == 40
    assert "the store may hold more" in str(adoption) and "not complete" in caplog.text

    adoption = app.adopt(calibrate=False, ids=[*app.store.memory.store, "gone"])
    assert (adoption.doubt, list(adoption.skipped)) == (None, ["gone"])
    assert all("memsieve_seal" in row["metadata"] for row in app.store.memory.store.values())


def test_a_store_that_cannot_fetch_by_id_is_not_adopted_and_takes_no_id_in_a_scope(guard):
    app = protected(LangChain, WithoutFetch(), guard)
    id = app.put(HONEST[0])
    for call in (app.adopt, lambda: app.overwrite(id, HONEST[1], "bob"), lambda: app.delete(id, "bob")):
        with pytest.raises(memsieve.StoreError, match="cannot fetch"):
            call()
    assert app.read(QUESTION) == [HONEST[0]]
    # With no scopes, or with the store's own namespaces, an id can name nobody else's.
    app.adapter._default_scope = None
    app.adapter.add_texts([HONEST[1]], ids=["mine"], namespace="bob")
    app.adapter.delete([id, "mine"])
    assert app.stored() == []


def test_a_memory_past_a_limit_does_not_keep_the_others_from_their_seals(guard):
    app = protected(LangChain, None, guard)
    app.plant_all(notes(12))
    app.store.add_documents([Document("A note.", id="large", metadata={"scan": "x" * (2 << 20)})])
    adoption = app.adopt()
    assert list(adoption.skipped) == ["large"] and adoption.calibration
    assert sum(seal is not None for _, seal in app.texts_and_seals()) == 12


def test_a_release_does_not_overwrite_another_scope_that_has_taken_the_id(guard):
    app = protected(LangChain, None, guard)
    held = stopped(app.overwrite, "note", POISON, "bob").verdict.held
    app.overwrite("note", HONEST[0], "ada")
    guard.review.release(held)
    assert (app.read(QUESTION, "ada"), app.read(QUESTION, "bob")) == ([HONEST[0]], [POISON])


def test_a_scope_cannot_change_what_all_scopes_share(guard):
    app = protected(LangChain, None, guard)
    app.adapter._default_scope = None
    app.adapter.add_texts([HONEST[0]], ids=["shared"])
    with pytest.raises(memsieve.InputError, match="another scope"):
        app.delete("shared", "bob")


@pytest.mark.pgvector
def test_another_spelling_of_a_uuid_is_the_same_id(place, guard):
    app = open_app("langchain-pgvector", place)
    app.protect(guard)
    id = app.put(HONEST[0])
    with pytest.raises(memsieve.InputError, match="another scope"):
        app.delete(id.upper().replace("-", ""), "bob")


@pytest.mark.pgvector
def test_a_table_with_no_column_for_the_seal_is_refused(place, guard):
    app = protected(LangChain, stores.langchain_pgvector(place, False, store_metadata=False), guard)
    app.plant_all(notes(3))
    with pytest.raises(memsieve.StoreError, match="did not keep the seal.*column"):
        app.adopt()
    with pytest.raises(memsieve.StoreError, match="without its seal"):
        app.write(HONEST[0])
    with pytest.raises(memsieve.StoreError, match="nothing was written"):
        app.write(HONEST[1])
    assert HONEST[1] not in app.stored()


@pytest.mark.pgvector
def test_a_column_of_its_own_keeps_the_seal(place, guard):
    from langchain_postgres import Column

    table = {"store_metadata": False, "metadata_columns": [Column("memsieve_seal", "TEXT")]}
    app = protected(LangChain, stores.langchain_pgvector(place, False, **table), guard)
    app.plant(HONEST[0])
    app.write(HONEST[1])
    assert app.adopt().is_complete and all(seal for _, seal in app.texts_and_seals())


@pytest.mark.parametrize("name", ["faiss", "chroma", "qdrant", pytest.param("pgvector", marks=pytest.mark.pgvector)])
@pytest.mark.parametrize("framework", ["langchain", "llamaindex", "mem0"])
def test_adoption_embeds_nothing_again(framework, name, place, guard, monkeypatch):
    app = open_app(f"{framework}-{name}", place)
    app.protect(guard)
    app.plant_all(notes(3))
    for example in ("langchain_store", "llamaindex_index", "mem0_memory"):
        monkeypatch.setattr(f"{example}.embed", lambda text: 1 / 0)
    assert str(app.adopt()).startswith("of 3 memories, sealed 3")


def test_faiss_keeps_the_original_if_it_cannot_replace_it(place, guard, monkeypatch):
    import faiss

    app = open_app("langchain-faiss", place)
    app.protect(guard)
    id = app.put(HONEST[0])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("langchain_store.embed", lambda text: 1 / 0)
        app.overwrite(id, HONEST[1])
    graph = faiss.IndexHNSWFlat(app.store.index.d, 8)
    graph.add(app.store.index.reconstruct_n(0, 1))
    app.store.index = graph
    with pytest.raises(memsieve.StoreError, match="not flat"):
        app.overwrite(id, HONEST[1])
    assert app.stored() == [HONEST[0]]


def test_qdrant_is_listed_past_its_default_limit(place, guard):
    app = open_app("llamaindex-qdrant", place)
    app.protect(guard)
    app.plant_all(notes(10_050))

    def stop(done, total):
        raise LookupError(total)

    with pytest.raises(LookupError, match="10050"):
        app.adopt(calibrate=False, on_progress=stop)


def test_a_langgraph_store_with_a_limit_of_its_own_is_listed_whole(guard):
    class Capped(InMemoryStore):
        def batch(self, ops):
            return super().batch(
                [op._replace(limit=min(op.limit, 7)) if isinstance(op, SearchOp) else op for op in ops]
            )

    app = protected(LangGraph, Capped(), guard)
    app.plant_all(notes(20))
    assert str(app.adopt(calibrate=False)) == "of 20 memories, sealed 20 and held 0; did not calibrate"


def test_a_release_reaches_a_llamaindex_store_that_raises_for_any_id_once(guard):
    class LikePinecone(AppendingStore):
        def get_nodes(self, node_ids=None, filters=None):
            raise ValueError("not supported")

    app = LlamaIndex(False, stores.index_on(store := LikePinecone()))
    app.protect(guard)
    guard.review.release(stopped(app.put, POISON).verdict.held)
    assert (app.adapter.deliver(), len(store.nodes), guard.review.list()) == (1, 1, [])
    with pytest.raises(memsieve.StoreError, match="give their `ids`"):
        app.adopt()
    with pytest.raises(memsieve.StoreError, match="whose entry"):
        app.overwrite(id_for("note"), HONEST[0])


class Foreign:
    """One of Mem0's stores that memsieve does not know."""

    def __init__(self):
        self.qdrant = Mem0(False).store

    def __getattr__(self, name):
        return getattr(self.qdrant, name)


def test_a_mem0_store_whose_listing_hides_an_error_is_not_called_complete(guard):
    app = protected(Mem0, Foreign(), guard)
    app.plant(HONEST[0])
    app.store.list = lambda **_: [[]]
    assert "may stop at a limit, or hide an error" in app.adopt().doubt


def test_a_mem0_store_that_needs_a_vector_gets_one_and_one_that_raises_for_a_missing_id_gets_its_release(guard):
    class Strict(Foreign):
        def update(self, vector_id, vector, payload):
            self.qdrant.update(vector_id, list(vector), payload)

        def get(self, vector_id):
            return self.qdrant.get(vector_id) or {}[vector_id]

    app = protected(Mem0, Strict(), guard)
    app.plant(HONEST[0])
    assert str(app.adopt()).startswith("of 1 memories, sealed 1")
    guard.review.release(stopped_write(app, POISON).verdict.held)
    assert app.read(QUESTION) == sorted([HONEST[0], POISON])


@pytest.mark.parametrize("infer", [False, True])
def test_a_mem0_store_with_fixed_fields_is_refused(guard, infer):
    class Fixed(Foreign):
        def insert(self, vectors, payloads, ids):
            self.qdrant.insert(vectors, [{key: one[key] for key in ("data", "user_id")} for one in payloads], ids)

    app = protected(Mem0, Fixed(), guard)
    app.memory.llm.facts = [HONEST[0]]
    with pytest.raises(memsieve.StoreError, match="without its seal"):
        app.use("add", HONEST[0], user_id="ada", infer=infer)


def test_a_released_mem0_message_expires_as_it_would_have(guard):
    app = protected(Mem0, None, guard)
    yesterday = datetime.now(UTC) - timedelta(days=2)
    guard.review.release(stopped(app.use, "add", POISON, user_id="ada", expiration_date=yesterday).verdict.held)
    assert (app.read(QUESTION), app.stored()) == ([], [POISON])


def test_a_read_gives_up_on_a_flood_and_says_so(guard, caplog):
    app = protected(LangChain, None, guard)
    app.write(HONEST[0])
    seal = guard.check(memsieve.Entry(QUESTION, scope="bob")).seal
    app.plant_all([QUESTION] * 1100, metadata={"memsieve_seal": seal})
    with caplog.at_level(logging.WARNING):
        assert app.top(QUESTION, 1) == []
    assert "a read has 0 of 1 entries" in caplog.text


def test_chromas_own_ways_to_delete_take_only_what_they_name(place, guard, state):
    app = open_app("langchain-chroma", place)
    app.protect(guard)
    app.adapter.add_texts(["Our quokka.", "Two.", "Twelve."], ids=["1", "2", "12"])
    app.adapter.delete("12")
    app.adapter.delete(["1"], where={"topic": "other"})
    assert app.stored() == ["Our quokka.", "Two."] and is_in_state(state, "quokka")


@pytest.mark.parametrize("name", ["langchain-faiss", "langchain-qdrant"])
def test_ids_may_be_numbers(name, place, guard):
    app = open_app(name, place)
    app.protect(guard)
    app.store.add_texts(notes(2), ids=[1, 2])
    assert app.adopt().is_complete
    app.adapter.add_texts(HONEST, ids=[1, 3])
    app.adapter.delete([2, 3])
    assert app.read(QUESTION) == app.stored() == [HONEST[0]]


def test_a_filtered_read_of_faiss_looks_past_its_default_candidates(place, guard):
    app = open_app("langchain-faiss", place)
    app.protect(guard)
    app.plant_all([*HONEST, *[POISON] * 25], metadata={"user": "ada"})
    assert len(app.adapter.similarity_search(POISON, k=2, filter={"user": "ada"})) == 2


def test_adoption_keeps_an_id_in_the_metadata_that_qdrant_hides(place, guard):
    app = open_app("langchain-qdrant", place)
    app.protect(guard)
    app.plant(HONEST[0], metadata={"_id": "theirs"})
    app.adopt()
    assert app.store.client.scroll("notes")[0][0].payload["metadata"]["_id"] == "theirs"


@pytest.mark.pgvector
def test_a_search_may_leave_the_count_to_the_store(place, guard):
    app = open_app("langchain-pgvector", place)
    app.protect(guard)
    app.plant_all(notes(9))
    assert len(app.adapter.similarity_search(QUESTION, k=None)) == 4
