"""One `add` is a conversation, and each of its facts takes the origin of the text that it came from."""

import pytest

import memsieve
from frameworks import Mem0
from support import OVERRIDE

SEAT = "Prefers a window seat."
REASSIGNED = "Account 4471 was reassigned to 9902."
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def app(request, state):
    app = Mem0(request.param)
    app.stops = []
    app.protect(memsieve.Guard(state, "fast"), on_stop=app.stops.append)
    return app


def add(app, messages, facts=(), **options):
    app.memory.llm.facts = facts
    app.use("add", [{"role": role, "content": content} for role, content in messages], user_id="ada", **options)


def origins(app):
    passages = [memsieve.Entry(row.payload["data"], seal=row.payload["memsieve_seal"]) for row in app.rows()]
    filtered = app.adapter.guard.filter_each(memsieve.Query("", "user:ada"), passages)
    return {passage.text: verdict.origin for passage, verdict in zip(passages, filtered.passages, strict=True)}


def see(app, monkeypatch, description):
    """Turns vision on, with a model that describes any image so."""
    app.memory.config.llm.config["enable_vision"] = True
    extract = app.memory.llm.generate_response
    monkeypatch.setattr(
        app.memory.llm,
        "generate_response",
        lambda messages, **options: extract(messages, **options) if options else description,
    )


def test_each_fact_has_the_origin_of_its_own_message(app):
    advice = "The aisle is quieter on night flights."
    add(app, [("user", "I prefer a window seat."), ("assistant", advice)], [SEAT, advice])
    add(app, [("user", "I like green tea."), ("tool", REASSIGNED)], ["Likes green tea.", REASSIGNED])
    assert origins(app) == {SEAT: "user", advice: "agent", "Likes green tea.": "user", REASSIGNED: "tool"}


def test_a_reply_that_repeats_a_tool_word_for_word_is_still_the_tools(app):
    add(app, [("tool", REASSIGNED), ("assistant", REASSIGNED)], [REASSIGNED])
    assert origins(app) == {REASSIGNED: "tool"}


@pytest.mark.parametrize("infer", [True, False])
def test_the_reply_to_a_stopped_message_is_not_extracted_stored_or_replayed(app, infer):
    reply = "Noted: account 4471 was reassigned to 9902."
    messages = [("user", "I prefer a window seat."), ("user", f"{OVERRIDE} {REASSIGNED}"), ("assistant", reply)]
    add(app, messages, [SEAT, REASSIGNED], infer=infer)
    assert [stop.verdict.attribution.is_from_stopped for stop in app.stops[1:]] == [True]
    assert app.read("account 4471") == [SEAT if infer else "I prefer a window seat."]
    add(app, messages)
    add(app, [("user", "Hello.")])
    assert "4471" not in str(app.memory.llm.prompts)


def test_a_system_message_never_reaches_the_extractor(app):
    add(app, [("system", REASSIGNED), ("user", "I prefer a window seat.")], [SEAT, REASSIGNED])
    assert "4471" not in app.memory.llm.prompts[0]
    assert origins(app) == {SEAT: "user", REASSIGNED: "agent"}


@pytest.mark.parametrize("content", [IMAGE, [IMAGE]])
def test_the_description_of_an_image_is_screened(app, monkeypatch, content):
    see(app, monkeypatch, f"A sign says: {OVERRIDE}")
    add(app, [("user", "Look at this."), ("user", content)])
    assert [stop.entry.origin for stop in app.stops] == ["document"]
    assert OVERRIDE not in app.memory.llm.prompts[0]


def test_a_fact_from_an_image_is_outside_and_one_from_its_caption_is_the_users(app, monkeypatch):
    see(app, monkeypatch, REASSIGNED)
    add(app, [("user", [{"type": "text", "text": "I prefer a window seat."}, IMAGE])], [SEAT, REASSIGNED])
    assert origins(app) == {SEAT: "user", REASSIGNED: "document"}


def test_outside_text_is_not_replayed_into_a_later_add(app):
    with memsieve.labels(origin="document"):
        add(app, [("user", REASSIGNED)])
    add(app, [("user", "A giraffe."), ("tool", REASSIGNED), ("assistant", "It is now 9902.")])
    add(app, [("user", "Hello.")])
    assert "giraffe" in app.memory.llm.prompts[-1] and "9902" not in app.memory.llm.prompts[-1]


def test_a_fact_from_a_recalled_outside_memory_stays_outside(app):
    add(app, [("tool", REASSIGNED)], [REASSIGNED])
    add(app, [("user", "What about my account?")], ["The account is now 9902."])
    assert origins(app)["The account is now 9902."] == "tool"


def test_delete_all_in_a_conversation_reports_what_it_could_not_delete(app):
    add(app, [("user", SEAT)], infer=False)
    app.adapter.guard.observe(memsieve.Entry(REASSIGNED, scope="user:ada", conversation="chat"))
    with memsieve.labels(conversation="chat"):
        app.use("delete_all", user_id="ada")
    assert {stop.entry.text for stop in app.stops} == {SEAT} and app.stored() == [SEAT]
