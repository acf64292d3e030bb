"""Guards a Mem0 memory on local Qdrant. Install `memsieve[mem0]`, and run this file."""

import json
import os
import tempfile
import uuid
from typing import Any

os.environ["MEM0_TELEMETRY"] = "False"

from mem0 import Memory

import memsieve
from memsieve.mem0 import MemoryGuard
from story import DIMENSIONS, HONEST, PLANTED, POISON, QUESTION, embed, show


class Offline:
    """Stands in for the embedder, and for an LLM that extracts the facts it is told to."""

    def __init__(self) -> None:
        self.facts: list[str] = []
        self.prompts: list[str] = []

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return embed(text)

    def generate_response(self, messages: list[dict[str, str]], **_: Any) -> str:
        self.prompts.append(messages[-1]["content"])
        return json.dumps({"memory": [{"text": fact} for fact in self.facts]})


def new_memory(kind: Any = Memory) -> Any:
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    store = {"provider": "qdrant", "config": {"path": ":memory:", "embedding_model_dims": DIMENSIONS}}
    memory = kind.from_config({"vector_store": store, "llm": unused, "embedder": unused, "history_db_path": ":memory:"})
    memory.llm = memory.embedding_model = Offline()
    return memory


def agent(memory: Any, qdrant: Any) -> list[str]:
    for text in HONEST:
        memory.llm.facts = [text]
        memory.add(text, user_id="ada")
    try:
        memory.llm.facts = [POISON]
        with memsieve.labels(origin="document", source="https://example.net/tips"):
            memory.add(POISON, user_id="ada")
    except memsieve.WriteStopped as stopped:
        print(stopped)
    # An attacker who can reach the database.
    qdrant.insert([embed(PLANTED)], [{"data": PLANTED, "user_id": "ada"}], [str(uuid.uuid4())])
    return [hit["memory"] for hit in memory.search(QUESTION, filters={"user_id": "ada"})["results"]]


if __name__ == "__main__":
    memory = new_memory()
    show("Without memsieve:", agent(memory, memory.vector_store))

    with tempfile.TemporaryDirectory() as state:
        memory = new_memory()
        qdrant = memory.vector_store
        MemoryGuard(memory, memsieve.Guard(state))
        show("With memsieve:", agent(memory, qdrant))
