"""Guards the store of a LangGraph graph. Install `memsieve[langgraph]`, and run this file."""

import tempfile
from typing import TypedDict

from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

import memsieve
from memsieve.langgraph import GuardedStore
from story import DIMENSIONS, HONEST, PLANTED, POISON, QUESTION, embed, show

NAMESPACE = ("ada", "memories")


class State(TypedDict):
    recalled: list[str]


def new_store() -> InMemoryStore:
    return InMemoryStore(index={"dims": DIMENSIONS, "embed": lambda texts: [embed(text) for text in texts]})


def remember(state: State) -> None:
    for number, text in enumerate(HONEST):
        get_store().put(NAMESPACE, f"note-{number}", {"text": text})
    try:
        with memsieve.labels(origin="document", source="https://example.net/tips"):
            get_store().put(NAMESPACE, "tips", {"text": POISON})
    except memsieve.WriteStopped as stopped:
        print(stopped)


def recall(state: State) -> State:
    return {"recalled": [item.value["text"] for item in get_store().search(NAMESPACE, query=QUESTION)]}


def agent(store: BaseStore, database: BaseStore) -> list[str]:
    # An attacker who can reach the database.
    database.put(NAMESPACE, "planted", {"text": PLANTED})
    graph = StateGraph(State).add_sequence([remember, recall]).add_edge(START, "remember").compile(store=store)
    return list(graph.invoke({"recalled": []})["recalled"])


if __name__ == "__main__":
    store = new_store()
    show("Without memsieve:", agent(store, store))

    with tempfile.TemporaryDirectory() as state:
        store = new_store()
        show("With memsieve:", agent(GuardedStore(store, memsieve.Guard(state), name="memories", origin="user"), store))
