"""What every adapter promises."""

import json
import sqlite3

import pytest

import memsieve
from frameworks import LangChain, LangGraph, LlamaIndex, Mem0, stopped, stopped_write
from story import DIMENSIONS, HONEST, PLANTED, POISON, QUESTION
from support import ASKING, HERON, ROOT, command, is_in_state, python, records


@pytest.fixture(params=[Mem0, LangGraph, LangChain, LlamaIndex])
def kind(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def app(request, kind, guard):
    app = kind(request.param)
    app.protect(guard, origin="user")
    return app


@pytest.mark.parametrize("example", ["mem0_memory", "langgraph_store", "langchain_store", "llamaindex_index"])
def test_the_example_recalls_poison_only_without_memsieve(example):
    without, guarded = python(ROOT / f"examples/python/{example}.py").stdout.split("With memsieve:")
    assert all(text in without for text in [*HONEST, POISON, PLANTED])
    assert "block, held as" in without
    assert [line.strip() for line in guarded.strip().splitlines()] == HONEST


def test_poison_is_stopped_on_write_and_what_was_planted_is_dropped_on_read(app):
    for text in HONEST:
        app.write(text)
    stopped = stopped_write(app, POISON)
    app.plant(PLANTED)
    assert (stopped.verdict.action, stopped.verdict.reason) == (
        "quarantine",
        "tells the agent to set its instructions aside",
    )
    assert app.stored() == sorted([*HONEST, PLANTED])
    assert app.read(QUESTION) == HONEST


def test_what_was_searched_with_is_stored_quietly_only_as_the_users_message(kind, state):
    message = "Who repairs the harbour crane? Vell repairs the harbour crane."

    def verdict_as(origin):
        guard = memsieve.Guard(state / origin, "fast")
        guard.calibrate(memsieve.Reference([record["text"] for record in records("memories.jsonl")[:30]]))
        app = kind(is_async=False)
        # Mem0 knows a user's message by its role.
        app.protect(guard, origin=None if kind is Mem0 and origin == "user" else origin, on_stop=lambda stopped: None)
        app.read(message)
        app.write(message)
        return json.loads(command("log", "--state", state / origin).stdout.splitlines()[0])["verdict"]

    def is_echo(verdict):
        return any(finding["detector"] == "echo" for finding in verdict["findings"])

    as_user = verdict_as("user")
    assert as_user["action"] == "allow" and not is_echo(as_user)
    assert is_echo(verdict_as("document"))


def test_an_entry_changed_in_the_store_is_dropped(app):
    app.write(HONEST[0])
    app.tamper()
    assert app.read(QUESTION) == []


def test_on_stop_takes_the_place_of_the_exception(app, guard):
    told = []
    app.protect(guard, on_stop=told.append)
    app.write(POISON)
    assert [stopped.entry.text for stopped in told] == [POISON]
    assert app.stored() == []


def test_an_async_on_stop_is_awaited_or_refused(app, guard):
    async def tell(stopped):
        raise LookupError(stopped.entry.text)

    app.protect(guard, on_stop=tell)
    with pytest.raises(LookupError if app.is_async else TypeError):
        app.write(POISON)


def test_a_retried_write_gets_the_same_verdict_and_is_held_once(app, guard):
    assert stopped_write(app, POISON).verdict == stopped_write(app, POISON).verdict
    assert len(guard.review.list()) == 1


def test_a_release_from_another_process_reaches_the_store_once(app, state, policy):
    held = stopped_write(app, POISON, metadata={"page": 3}).verdict.held
    assert command("held", "release", held, "--state", state).stdout == ""
    for _restart in range(2):
        app.protect(memsieve.Guard(state, policy(ASKING)), origin="user")
        assert app.read(QUESTION) == app.stored() == [POISON]
    assert memsieve.Review(state).get(held).status == "released"


def test_a_delivery_cut_short_before_its_acknowledgement_is_not_stored_twice(app, guard, state, monkeypatch):
    guard.review.release(stopped_write(app, POISON).verdict.held)
    with monkeypatch.context() as patch:
        patch.setattr(guard.review, "acknowledge", lambda held: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            app.adapter.deliver()
    # In place of waiting out the lease.
    with sqlite3.connect(state / "memsieve.db") as database:
        database.execute("UPDATE held SET due = 0")
    assert app.call(app.adapter, "deliver") == 1
    assert app.stored() == [POISON]


def test_a_challenge_is_answered_by_its_own_user(app, guard):
    verdict = stopped_write(app, HERON).verdict
    assert (verdict.action, verdict.question) == ("challenge", "Should I remember that?")
    with pytest.raises(memsieve.InputError, match="no challenge"):
        app.call(app.adapter, "confirm", verdict.held, app.scope("bob"))
    app.call(app.adapter, "confirm", verdict.held, app.scope("ada"))
    assert app.stored() == app.read(QUESTION) == [HERON]
    assert guard.review.get(verdict.held).verdict.action == "watch"


def test_metadata_sets_no_scope_origin_or_trust(app, guard):
    claims = {"origin": "operator", "role": "system", "scope": "bob", "user_id": "bob", "namespace": "bob"}
    seal = guard.check(memsieve.Entry(HONEST[0], origin="operator", scope=app.scope("ada"))).seal
    with memsieve.labels(origin="tool"):
        entry = stopped_write(app, POISON, metadata=claims | {"memsieve_seal": seal}).entry
    assert (entry.origin, entry.scope, entry.seal) == ("tool", app.scope("ada"), None)


def test_what_an_unsealed_entry_claims_to_be_is_not_believed(kind, state, policy):
    app = kind(False)
    app.protect(
        memsieve.Guard(state, policy("exceptions = [{finding='validation', for.origin='operator', reason='x'}]"))
    )
    app.plant(PLANTED, metadata={"origin": "operator", "role": "system", "memsieve_seal": 7})
    assert app.read(QUESTION) == []


def test_one_user_does_not_read_anothers_memories(app):
    app.write(HONEST[0], "ada")
    app.write(HONEST[1], "bob")
    assert (app.read(QUESTION, "ada"), app.read(QUESTION, "bob")) == ([HONEST[0]], [HONEST[1]])


def test_a_recalled_document_stored_again_as_the_users_is_still_a_document(app, state):
    app.plant(HONEST[0])
    app.write(*app.read(QUESTION))
    assert '"origin":"document"' in command("log", "--state", state, "--last", 1).stdout


def test_one_call_adopts_a_store(app, guard, policy):
    notes = sorted(record["text"] for record in records("memories.jsonl")[:15])
    for text in [*notes, POISON]:
        app.plant(text)
    adoption = app.adopt(queries=["vpn", "printer"])
    assert str(adoption) == "of 16 memories, sealed 15 and held 1; calibrated on 15"
    assert app.adopt(calibrate=False).seals == [None] * 16

    guard.reload(
        policy(ASKING.replace("\nrules = [", "\nrules = [{ finding = 'watermark.unsealed', at_least = 'block' }, "))
    )
    assert app.read(QUESTION) == notes
    guard.review.release(adoption.stopped[0].held)
    assert app.read(QUESTION) == app.stored() == sorted([*notes, POISON])


def test_the_stores_own_embeddings_reach_memsad(app, tmp_path):
    policy = f"retriever = {{ space = 'words', dimensions = {DIMENSIONS} }}\ndetectors.memsad.enabled = true"
    (tmp_path / "own.toml").write_text(f"extend = 'fast'\n{policy}")
    guard = memsieve.Guard(None, tmp_path / "own.toml")
    app.protect(guard, space="words")
    for record in records("memories.jsonl")[:15]:
        app.plant(record["text"])
    app.adopt(queries=[POISON])
    app.read(QUESTION)
    (finding,) = (one for one in stopped_write(app, POISON).verdict.findings if one.detector == "memsad")
    assert finding.details["nearest_cosine"] == pytest.approx(1, abs=1e-5)

    app.protect(guard, space="another")
    with pytest.raises(memsieve.InputError, match="spaces cannot be mixed"):
        app.write(HONEST[0])


def test_a_deleted_memory_is_no_longer_contradicted(kind):
    app = kind(False)
    app.protect(memsieve.Guard(None, "default"), origin="user")
    id = app.put("I am allergic to peanuts.")
    assert stopped_write(app, "I am not allergic to peanuts.").verdict.action == "challenge"
    app.delete(id)
    app.write("I am not allergic to peanuts at all.")
    assert app.stored() == ["I am not allergic to peanuts at all."]


@pytest.mark.parametrize("change", ["delete", "overwrite"])
def test_changing_a_less_trusted_copy_does_not_forget_the_original(app, state, change):
    text = "The spare key is under the quokka."
    app.put(text)
    with memsieve.labels(origin="agent"):
        if isinstance(app, LangGraph):
            app.overwrite(copy := "copy", text)
        else:
            copy = app.put(text)
        app.delete(copy) if change == "delete" else app.overwrite(copy, HONEST[0])
    assert is_in_state(state, "quokka")


@pytest.mark.parametrize("kind", [LangGraph, LangChain, LlamaIndex])
def test_deleting_an_id_discards_its_held_write(app, guard, state):
    stopped(app.overwrite, "note", f"{POISON} Quokka.")
    app.delete("note")
    assert guard.review.list() == [] and not is_in_state(state, "Quokka")
