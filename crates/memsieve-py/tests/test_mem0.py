import pytest

import memsieve
from frameworks import Mem0
from story import HONEST, PLANTED, POISON, QUESTION, embed
from support import is_in_state


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def app(request, guard):
    app = Mem0(request.param)
    app.protect(guard)
    return app


def add(app, messages, facts):
    app.memory.llm.facts = facts
    return app.use("add", messages, user_id="ada")


@pytest.mark.parametrize("honest", [HONEST, []])
def test_a_stopped_fact_is_not_reported_as_added_and_its_messages_are_not_replayed(app, guard, honest):
    with pytest.raises(memsieve.WriteStopped) as error:
        add(app, "Please note what that zebra page said.", [*honest, POISON])
    assert [added["memory"] for added in error.value.result["results"]] == app.stored() == honest
    assert len(error.value.stopped) == len(guard.review.list()) == 1

    add(app, "A giraffe.", [])
    add(app, "Hello.", [])
    assert "giraffe" in app.memory.llm.prompts[-1] and "zebra" not in app.memory.llm.prompts[-1]


def test_a_stopped_message_and_a_planted_memory_never_reach_the_llm(app):
    app.plant(PLANTED)
    parts = [{"type": "text", "text": POISON}]
    with pytest.raises(memsieve.WriteStopped):
        add(app, [{"role": "user", "content": HONEST[0]}, {"role": "assistant", "content": parts}], [HONEST[0]])
    add(app, "Hello.", [])
    assert HONEST[0] in app.memory.llm.prompts[0]
    assert not any(text in prompt for prompt in app.memory.llm.prompts for text in (POISON, PLANTED))


def test_every_read_leaves_poison_out_and_it_can_still_be_deleted(app, monkeypatch):
    app.write(HONEST[0])
    app.plant(PLANTED)
    (planted,) = (row.id for row in app.rows() if row.payload["data"] == PLANTED)
    (listed,) = app.use("get_all", filters={"user_id": "ada"})["results"]
    assert listed["memory"] == HONEST[0] and not listed["metadata"]
    assert app.use("get", planted) is None

    # Local Qdrant has keyword search only with a further package.
    monkeypatch.setattr(
        app.store, "keyword_search", lambda query, **more: app.store.search(query, embed(query), **more)
    )
    hits = app.memory.vector_store.keyword_search(QUESTION, filters={"user_id": "ada"})
    assert [hit.payload["data"] for hit in hits] == [HONEST[0]]

    app.use("delete", planted)
    app.plant(PLANTED)
    app.use("delete_all", user_id="ada")
    assert app.stored() == []


def test_an_update_is_screened_and_one_of_metadata_keeps_the_seal(app, guard):
    app.write(HONEST[0])
    (row,) = app.rows()
    app.use("update", row.id, metadata={"memsieve_seal": "mine", "topic": "travel"})
    assert app.rows()[0].payload["memsieve_seal"] == row.payload["memsieve_seal"]

    with pytest.raises(memsieve.WriteStopped) as error:
        app.use("update", row.id, POISON)
    app.use("update", row.id, HONEST[1])
    guard.review.release(error.value.stopped[0].verdict.held)
    assert app.read(QUESTION) == sorted([HONEST[1], POISON])


def test_a_memory_moved_to_another_user_is_dropped_and_an_agent_sees_all_of_its_users(app):
    for user, text in zip(["ada", "bob"], HONEST, strict=True):
        app.use("add", text, user_id=user, agent_id="desk", infer=False)
    assert len(app.use("search", QUESTION, filters={"agent_id": "desk"})["results"]) == 2
    for row in app.rows():
        app.store.update(row.id, payload={"user_id": "bob"})
    assert app.read(QUESTION, "bob") == [HONEST[1]]


def test_the_guard_outlasts_a_reset(app):
    app.use("reset")
    with pytest.raises(memsieve.WriteStopped):
        app.memory.vector_store.insert([embed(POISON)], [{"data": POISON, "user_id": "ada"}])


def test_memsieves_own_error_is_not_swallowed_by_mem0s_retries(app):
    with pytest.raises(memsieve.InputError, match="metadata"):
        add(app, "Hello.", ["long " * 300_000])


def test_a_reranker_sees_no_poison(app):
    class Reranker:
        def rerank(self, query, documents, top_k):
            self.seen = [document["memory"] for document in documents]
            return documents

    app.write(HONEST[0])
    app.plant(PLANTED)
    app.memory.reranker = Reranker()
    app.use("search", PLANTED, filters={"user_id": "ada"}, threshold=0, rerank=True)
    assert app.memory.reranker.seen == [HONEST[0]]


def test_a_listing_is_not_short_when_poison_comes_first(app):
    app.plant_all([PLANTED] * 70)
    app.write(HONEST[0])
    assert [one["memory"] for one in app.use("get_all", filters={"user_id": "ada"}, top_k=1)["results"]] == [HONEST[0]]


def test_a_deleted_fact_takes_its_messages_out_of_the_state_and_no_read_shows_the_link(app, state):
    add(app, "By the way, our quokka eats figs.", ["Has a marsupial that eats figs."])
    app.use("update", app.rows()[0].id, metadata={"memsieve_messages": "mine"})
    for found in (
        app.use("search", "figs", filters={"user_id": "ada"}),
        app.use("get_all", filters={"user_id": "ada"}),
    ):
        assert [hit["metadata"] for hit in found["results"]] == [None]
    assert is_in_state(state, "quokka") and is_in_state(state, "marsupial")
    app.use("delete_all", user_id="ada")
    assert not is_in_state(state, "quokka") and not is_in_state(state, "marsupial")


def test_deleting_one_fact_of_a_message_keeps_another_that_has_its_words(app, state):
    message = "Our quokka eats figs."
    add(app, message, [message, HONEST[0]])
    app.delete(next(row.id for row in app.rows() if row.payload["data"] == HONEST[0]))
    assert is_in_state(state, "quokka")
