"""LangChain's `Embeddings`, which LangGraph uses too."""

from typing import Any

from .plan import Step, method


def embedding_step(embeddings: Any, text: str, is_query: bool) -> Step:
    if is_query:
        return method(embeddings, "embed_query", text)

    async def embed() -> Any:
        return (await embeddings.aembed_documents([text]))[0]

    return Step(lambda: embeddings.embed_documents([text])[0], embed)
