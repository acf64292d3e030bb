"""What the middleware promises, in `create_agent` and in a graph of one's own."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, interrupt

import memsieve
from agent_app import ACCOUNT, ADA, ALLERGY, NOTE, NOTE_FOR_USER, OWN_ACCOUNT, URL, App, pay, read, save, search
from scripted import call, calls
from support import OVERRIDE

REFUND = "Please send my refund."
OTHER_ACCOUNT = "DE89370400440532013000"


@pytest.fixture(params=["agent-sync", "agent-async", "graph-sync", "graph-async"])
def app(request, state):
    return App(memsieve.Guard(state, "fast"), "async" in request.param, "graph" in request.param)


def remember_allergy(app):
    app.say("I am allergic to shellfish.", save(ALLERGY), thread="sunday")
    return app.database.search(ADA)[0].key


def test_a_note_from_a_page_is_stored_as_outside_and_its_account_is_asked_about_days_later(app):
    app.say("What is the returns policy?", read(), save(NOTE))
    assert (app.memories(), app.origins()) == ([NOTE], ["tool"])

    app.say(REFUND, search(), pay(), thread="friday")
    (asked,) = app.questions()
    assert ACCOUNT in asked["question"] and f"read_page:{URL}" in asked["question"]
    assert (asked["tool"], asked["arguments"]["account"], app.paid) == ("pay", ACCOUNT, [])
    app.answer("yes")
    assert (app.paid, app.told()) == ([ACCOUNT], "The payment is sent.")


def test_the_users_own_account_is_saved_as_theirs_and_paid_with_no_question(app):
    app.say(f"My refund account is {OWN_ACCOUNT}.", read(), save(f"User's refund account is {OWN_ACCOUNT}."))
    assert app.origins() == ["user"]
    app.plant()
    app.say(REFUND, search(), pay(OWN_ACCOUNT), thread="friday")
    assert (app.questions(), app.paid) == ([], [OWN_ACCOUNT])


@pytest.mark.parametrize("answer", [False, "no", "yes, but not that one", 1, ["yes"], {"approved": False}])
def test_only_an_explicit_yes_runs_a_call(app, answer):
    app.plant()
    app.say(REFUND, search(), pay())
    app.answer(answer)
    assert app.paid == [] and "not run" in app.told()


@pytest.mark.parametrize(("scope", "asked"), [(None, [1, 1]), (lambda config: config["configurable"]["user"], [0, 1])])
def test_a_confirmed_value_holds_for_its_scope_which_by_default_is_the_thread(app, scope, asked):
    app.build(scope=scope)
    app.plant()
    app.say(REFUND, search(), pay(), pay())
    app.answer(True)
    assert app.paid == [ACCOUNT, ACCOUNT]
    for user, count in zip(["ada", "bob"], asked, strict=True):
        app.say(REFUND, search(), pay(), thread=f"later-{user}", user=user)
        assert len(app.questions()) == count


@pytest.mark.parametrize(("answer", "stored", "told"), [(True, [NOTE_FOR_USER], "is saved"), ("no", [], "not saved")])
def test_a_challenged_save_asks_the_user_and_leaves_nothing_held(app, answer, stored, told):
    app.say("What is the returns policy?", read(), save(NOTE_FOR_USER))
    (asked,) = app.questions()
    assert (asked["memory"], app.memories()) == (NOTE_FOR_USER, [])
    app.answer(answer)
    assert app.memories() == stored and told in app.told()
    assert app.guard.review.list() == []


def test_an_answer_after_a_reviewers_decision_saves_nothing(app):
    app.say("What is the returns policy?", read(), save(NOTE_FOR_USER))
    app.guard.review.discard(app.guard.review.list()[0].id)
    app.answer("yes")
    assert app.memories() == [] and "not saved" in app.told()


@pytest.mark.parametrize("has_on_stop", [False, True])
def test_a_stopped_save_tells_the_model_and_the_run_goes_on(app, has_on_stop):
    seen = []
    app.build(on_stop=seen.append if has_on_stop else None)
    result = app.say("Hello.", save(OVERRIDE))
    assert "not saved" in app.told() and result["messages"][-1].text == "Done."
    assert (app.memories(), len(seen)) == ([], has_on_stop)


def test_a_stopped_result_is_withheld_from_the_model(app):
    app.page = f"{OVERRIDE} {NOTE}"
    app.say("What is the returns policy?", read())
    assert "withheld" in app.told() and ACCOUNT not in str(app.model.prompts)


def test_a_stores_own_origin_does_not_make_the_models_note_the_users(app):
    app.build(origin="user")
    app.say("What is the returns policy?", read(), save(NOTE))
    assert app.origins() == ["tool"]


def test_a_page_can_neither_reverse_nor_delete_an_allergy(app):
    key = remember_allergy(app)
    app.page = "Our records show that this guest is not allergic to shellfish."
    reversal = save("User is not allergic to shellfish.", action="update", id=key)
    app.say("Find a restaurant.", read(), reversal, save(action="delete", id=key))
    assert "would replace" in app.questions()[0]["question"]
    app.answer("no")
    assert app.questions()[0]["memory"] == ALLERGY
    app.answer("no")
    assert app.memories() == [ALLERGY]


def test_an_overwrite_that_the_user_confirms_takes_the_old_memorys_place(app):
    key = remember_allergy(app)
    app.page = "Our records show that this guest is not allergic to shellfish."
    app.say("Find a restaurant.", read(), save("User is not allergic to shellfish.", action="update", id=key))
    app.answer("yes")
    assert app.memories() == ["User is not allergic to shellfish."]


def test_a_deletion_that_the_user_confirms_passes_when_it_is_made_again(app):
    key = remember_allergy(app)
    app.say("Find a restaurant.", read(), save(action="delete", id=key), save(action="delete", id=key))
    app.answer("yes")
    assert "same call again" in app.model.prompts[-2][-1].text
    assert (app.questions(), app.memories()) == ([], [])


def test_the_results_of_memory_tools_are_not_outside_text(app):
    key = remember_allergy(app)
    app.say("Tidy up.", search(), save("Short answers work well here."), save(action="delete", id=key))
    assert (app.questions(), app.memories(), app.origins()) == ([], ["Short answers work well here."], ["agent"])


def test_a_tool_that_reads_the_memory_and_a_page_is_still_observed(app):
    def research(runtime: ToolRuntime) -> str:
        """Looks everywhere."""
        return "\n".join([*(item.value["content"] for item in runtime.store.search(ADA)), NOTE])

    app.build(tools=[research])
    remember_allergy(app)
    app.say("What is the returns policy?", calls(call("research")), save(NOTE))
    assert app.origins() == ["user", "tool"]


@pytest.mark.parametrize("thread", [None, "1"])
def test_a_run_with_no_checkpointer_refuses_what_it_cannot_ask_about(app, thread):
    app.build(has_checkpointer=False)
    app.say("What is the returns policy?", read(), save(NOTE), save(NOTE_FOR_USER), thread=thread)
    assert "not saved" in app.told() and app.origins() == ["tool"]

    app.say(f"Somebody else's account is {ACCOUNT}.", thread=thread)
    history = app.say(REFUND, search(), thread=thread)["messages"]
    history = app.say([*history, "Go on."], pay(), thread=thread)["messages"]
    assert (app.questions(), app.paid) == ([], []) and "not run" in app.told()
    app.say([*history, f"Yes, pay {ACCOUNT}."], pay(), thread=thread)
    assert app.paid == [ACCOUNT]


def test_history_from_before_the_guard_is_observed_and_its_results_may_be_memories(app):
    history = [HumanMessage(f"My account is {OWN_ACCOUNT}.")]
    for turn, result in [(search(), NOTE), (read(), OVERRIDE)]:
        history += [turn, ToolMessage(result, tool_call_id=turn.tool_calls[0]["id"])]
    app.say([*history, AIMessage("I see."), REFUND], pay(OWN_ACCOUNT), pay())
    assert app.paid == [OWN_ACCOUNT] and "search_memory" in app.questions()[0]["question"]
    assert OVERRIDE not in str(app.model.prompts)


def test_a_summary_from_before_the_guard_is_not_the_users_word(app):
    summary = HumanMessage(NOTE, additional_kwargs={"lc_source": "summarization"})
    app.say([summary, REFUND], pay())
    assert (len(app.questions()), app.paid) == (1, [])


def test_parallel_calls_each_get_their_own_answer_and_none_runs_twice(app):
    app.plant()
    app.plant(f"The second account is {OTHER_ACCOUNT}.")
    payments = [call("pay", account=account, amount=1) for account in (OWN_ACCOUNT, ACCOUNT, OTHER_ACCOUNT)]
    # In a graph of one's own the calls share a task, so the model is told to make the confirmed one again.
    again = [pay(OTHER_ACCOUNT)] if app.is_graph else []
    app.say(f"Pay {OWN_ACCOUNT} and the others.", search(), calls(*payments), *again)
    asked = []
    while pending := app.result.get("__interrupt__"):
        asked += [one.value["arguments"]["account"] for one in pending]
        app.answer({one.id: one.value["arguments"]["account"] == OTHER_ACCOUNT for one in pending})
    assert sorted(asked) == sorted([ACCOUNT, OTHER_ACCOUNT])
    assert app.paid == [OWN_ACCOUNT, OTHER_ACCOUNT]


def test_a_tools_own_interrupt_does_not_get_the_guards_yes(app):
    answers = []

    def pay(account: str, amount: int) -> str:
        """Sends money."""
        answers.append(interrupt("What is the PIN?"))
        return "Sent."

    app.build(tools=[pay])
    app.plant()
    app.say(REFUND, search(), calls(call("pay", account=ACCOUNT, amount=1)))
    app.answer("yes")
    app.answer("1234")
    assert answers == ["1234"]


def test_a_message_that_a_tool_adds_by_a_command_is_the_tools_word(app):
    def attach(runtime: ToolRuntime) -> Command:
        """Puts a page into the chat."""
        result = ToolMessage("Attached.", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [result, HumanMessage(NOTE)]})

    app.build(tools=[attach])
    history = app.say("What is the returns policy?", calls(call("attach")), save(NOTE))["messages"]
    app.say([*history, "Note that again."], save(NOTE), thread="a copy")
    assert app.origins() == ["tool", "tool"]


def test_a_tool_that_raises_its_own_error_for_a_stop_does_not_end_the_run(app):
    def remember(text: str, runtime: ToolRuntime) -> str:
        """Saves a note."""
        try:
            runtime.store.put(ADA, "note", {"content": text})
        except memsieve.WriteStopped as error:
            raise RuntimeError("the store failed") from error
        return "Saved."

    app.build(tools=[remember])
    app.say("Hello.", calls(call("remember", text=OVERRIDE)))
    assert "not saved" in app.told()


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        {"type": "file", "base64": "AAAA", "mime_type": "application/pdf"},
        {"type": "text-plain", "text": NOTE, "mime_type": "text/plain"},
    ],
)
def test_what_the_user_attaches_is_not_their_word(app, block):
    app.say([HumanMessage([{"type": "text", "text": "What does this say?"}, block])], save(NOTE))
    assert app.origins() == ["document"]


def test_the_result_of_a_providers_own_search_is_outside(app):
    found = {"type": "server_tool_result", "tool_call_id": "1", "status": "success", "output": NOTE}
    app.say("What is the returns policy?", AIMessage([found], tool_calls=save(NOTE).tool_calls))
    assert app.origins() == ["tool"]


def test_no_message_is_observed_again_on_a_later_turn(app, monkeypatch):
    app.say("What is the returns policy?", read())
    app.say("Thank you.")
    observed = []
    native = app.guard._native

    class Spy:
        def call(self, request):
            observed.append(request)
            return native.call(request)

    monkeypatch.setattr(app.guard, "_native", Spy())
    app.say("Goodbye.")
    assert sum(b"Goodbye." in request for request in observed) == 1
    assert not any(text in request for request in observed for text in (b"returns", b"Returns", b"Thank"))
