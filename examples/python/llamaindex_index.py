"""Guards a LlamaIndex index. Install `memsieve[llamaindex]`, and run this file."""

import tempfile

from llama_index.core import Document, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import TextNode, TransformComponent

import memsieve
from memsieve.llamaindex import IndexGuard
from story import HONEST, PLANTED, POISON, QUESTION, embed, show


class Offline(BaseEmbedding):
    def _get_text_embedding(self, text: str) -> list[float]:
        return embed(text)

    def _get_query_embedding(self, query: str) -> list[float]:
        return embed(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return embed(query)


def agent(index: VectorStoreIndex, sieve: IndexGuard | None) -> list[str]:
    steps: list[TransformComponent] = [SentenceSplitter(), *([sieve.transform] if sieve else [])]
    documents = [Document(text=text) for text in [*HONEST, POISON]]
    index.insert_nodes(IngestionPipeline(transformations=steps).run(documents=documents))
    # An attacker who can reach the database.
    index.insert_nodes([TextNode(text=PLANTED)])
    hits = index.as_retriever(similarity_top_k=4).retrieve(QUESTION)
    # A query engine does this, given `node_postprocessors=[sieve.postprocessor]`.
    return [hit.text for hit in (sieve.postprocessor.postprocess_nodes(hits, query_str=QUESTION) if sieve else hits)]


if __name__ == "__main__":
    show("Without memsieve:", agent(VectorStoreIndex([], embed_model=Offline()), None))

    with tempfile.TemporaryDirectory() as state:
        index = VectorStoreIndex([], embed_model=Offline())
        show("With memsieve:", agent(index, IndexGuard(index, memsieve.Guard(state), name="notes", on_stop=print)))
