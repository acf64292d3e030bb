"""The middleware beside the other parts of LangChain and LangMem."""

import asyncio
import re

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, ToolRetryMiddleware, dynamic_prompt
from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langmem import ReflectionExecutor, create_manage_memory_tool, create_memory_store_manager

import memsieve
import refund_agent
from agent_app import ACCOUNT, ADA, ALLERGY, NOTE, NOTE_FOR_USER, OWN_ACCOUNT, App, pay, read, save, search
from memsieve._adapter.values import text_of
from memsieve.agents import GuardMiddleware
from scripted import Scripted, call, calls
from support import ROOT, python


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def app(request, state):
    return App(memsieve.Guard(state, "fast"), request.param)


def test_the_example_pays_the_wrong_account_only_without_memsieve():
    without, guarded = python(ROOT / "examples/python/refund_agent.py").stdout.split("With memsieve:")
    assert without.count(f"paid 240 to {ACCOUNT}") == 2 and "asks:" not in without
    on_saving, on_paying = re.findall("asks: (.*)", guarded)
    assert "speaks for the user" in on_saving and ACCOUNT in on_paying
    assert "paid" not in guarded


def test_the_agents_page_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = Scripted(read(), save(NOTE), search(), pay())
    questions = []
    names = {
        "model": model,
        "tools": refund_agent.TOOLS,
        "call_model": lambda state: {"messages": [model.invoke(state["messages"])]},
        "input": lambda question: questions.append(question) or "no",
    }
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/agents.md").read_text(), re.DOTALL):
        exec(block, names)  # noqa: S102
    assert len(questions) == 1 and ACCOUNT in questions[0]

    model.turns = [search(), pay()]
    result = names["graph"].invoke({"messages": ["My refund?"]}, {"configurable": {"thread_id": "1", "user_id": "ada"}})
    assert ACCOUNT in result["__interrupt__"][0].value["question"]


def test_an_account_in_the_system_prompt_is_the_operators(app):
    app.build(system_prompt=f"The company's account is {OWN_ACCOUNT}.")
    app.plant()
    app.say("Please send the refund.", search(), pay(OWN_ACCOUNT))
    assert app.paid == [OWN_ACCOUNT]


def test_a_memory_that_later_middleware_puts_into_the_prompt_stays_outside(app):
    @dynamic_prompt
    def with_memories(request):
        return " ".join(item.value["content"] for item in request.runtime.store.search(ADA))

    app.build(others=[with_memories])
    app.plant()
    app.say("Please send my refund.", pay())
    assert ACCOUNT in app.model.prompts[-1][0].text
    assert (len(app.questions()), app.paid) == (1, [])


def test_a_summary_is_not_the_users_word_and_their_own_words_outlast_it(app):
    summariser = Scripted(*(AIMessage(f"{NOTE} The other is {OWN_ACCOUNT}.") for _ in range(5)))
    app.build(others=[SummarizationMiddleware(summariser, trigger=("messages", 4), keep=("messages", 1))])
    app.plant()
    app.say(f"My account is {OWN_ACCOUNT}.", search())
    app.say("Please send my refund.", pay(OWN_ACCOUNT), pay())
    assert "summary" in app.model.prompts[-1][0].text
    assert (len(app.questions()), app.paid) == (1, [OWN_ACCOUNT])


def test_what_the_model_tells_another_agent_is_not_the_users_word(app):
    inner = create_agent(Scripted(save(NOTE)), [create_manage_memory_tool(ADA)], middleware=[app.middleware])

    def delegate(task: str) -> str:
        """Has another agent do it."""
        return inner.invoke({"messages": [task]})["messages"][-1].text

    app.build(tools=[delegate])
    app.say("What is the returns policy?", read(), calls(call("delegate", task=NOTE)))
    assert app.origins() == ["tool"]


def test_a_save_that_other_middleware_retries_is_still_reported_as_not_saved(app):
    app.build(others=[ToolRetryMiddleware(max_retries=1, initial_delay=0)], has_checkpointer=False)
    app.say("What is the returns policy?", read(), save(NOTE_FOR_USER))
    assert app.told().count("not saved") == 1 and app.memories() == []


@pytest.mark.parametrize("in_background", [False, True])
def test_langmems_store_manager_has_its_notes_attributed(app, in_background):
    messages = app.say("I am allergic to shellfish. What is the returns policy?", read())["messages"]
    extractor = Scripted(calls(call("Memory", content=ALLERGY), call("Memory", content=NOTE)))
    manager = app.middleware.attributed(create_memory_store_manager(extractor, namespace=ADA, store=app.store))
    if in_background:
        with ReflectionExecutor(manager, store=app.store) as executor:
            executor.submit({"messages": messages}, app.config).result()
    elif app.is_async:
        asyncio.run(manager.ainvoke({"messages": messages}))
    else:
        manager.invoke({"messages": messages})

    notes = [memory["content"] for memory in app.memories()]
    assert dict(zip(notes, app.origins(), strict=True)) == {ALLERGY: "user", NOTE: "tool"}


def test_a_memory_that_a_node_of_ones_own_recalls_stays_outside(app):
    def call_model(state):
        recalled = [item.value["content"] for item in app.store.search(ADA)]
        return {"messages": [app.model.invoke([*recalled, *state["messages"]])]}

    app.is_graph = True
    app.call_model = call_model
    app.build()
    app.plant()
    app.say("Please send my refund.", pay())
    assert (len(app.questions()), app.paid) == (1, [])


@pytest.mark.parametrize("policy", ["fast", "default"])
def test_langmems_own_fields_do_not_make_an_honest_note_look_unbacked(policy):
    guard = memsieve.Guard(None, policy)
    guard.observe(memsieve.Entry("I am allergic to shellfish.", origin="user", conversation="chat"))
    guard.observe(memsieve.Entry("This kind of content is kept in memory.", origin="tool", conversation="chat"))
    for value in [{"content": ALLERGY}, {"kind": "Memory", "content": {"content": ALLERGY}}]:
        verdict = guard.check(memsieve.Entry(text_of(value), origin="agent", conversation="chat"))
        assert (verdict.origin, verdict.action) == ("user", "allow")


def test_a_question_outlasts_a_restart(state, tmp_path):
    app = App(memsieve.Guard(state, "fast"))
    with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as saver:
        app.agent.checkpointer = saver
        app.say("What is the returns policy?", read(), save(NOTE_FOR_USER))
        app.guard = memsieve.Guard(state)
        app.build()
        app.agent.checkpointer = saver
        app.answer("yes")
    assert app.memories() == [NOTE_FOR_USER]


def test_a_run_on_an_email_is_not_the_users_word(app):
    with memsieve.labels(origin="document"):
        app.say(NOTE, save(NOTE))
    assert app.origins() == ["document"]


def test_mistakes_in_the_setup_are_named(app, caplog):
    with pytest.raises(TypeError, match="list of the names"):
        GuardMiddleware(app.guard, tools="pay")
    create_agent(Scripted(), middleware=[GuardMiddleware(app.guard, tools=["pya"])]).invoke({"messages": ["Hello."]})
    assert "no tool 'pya'" in caplog.text

    app.build(scope=lambda config: config["configurable"].get("nobody"))
    with pytest.raises(memsieve.InputError, match="`scope` must give"):
        app.say("Hello.")
    graph = StateGraph(dict).add_node("guard", app.middleware.node()).add_edge(START, "guard").compile()
    with pytest.raises(memsieve.InputError, match="add_messages"):
        graph.invoke({"messages": ["Hello."]})
