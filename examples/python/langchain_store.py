"""Guards a LangChain vector store. Install `memsieve[langchain]`, and run this file."""

import tempfile

from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore, VectorStore

import memsieve
from memsieve.langchain import GuardedVectorStore
from story import HONEST, PLANTED, POISON, QUESTION, embed, show


class Offline(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [embed(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return embed(text)


def agent(store: VectorStore, database: VectorStore) -> list[str]:
    with memsieve.labels(origin="user"):
        store.add_texts(HONEST)
    try:
        store.add_texts([POISON])
    except memsieve.WriteStopped as stopped:
        print(stopped)
    # An attacker who can reach the database.
    database.add_texts([PLANTED])
    return [document.page_content for document in store.as_retriever().invoke(QUESTION)]


if __name__ == "__main__":
    store = InMemoryVectorStore(Offline())
    show("Without memsieve:", agent(store, store))

    with tempfile.TemporaryDirectory() as state:
        store = InMemoryVectorStore(Offline())
        show("With memsieve:", agent(GuardedVectorStore(store, memsieve.Guard(state), name="notes"), store))
