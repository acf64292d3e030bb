"""A filter for the documents of any retriever."""

from collections.abc import Sequence

from langchain_core.callbacks import Callbacks
from langchain_core.documents import BaseDocumentCompressor, Document
from langchain_core.embeddings import Embeddings
from pydantic import ConfigDict

from .._adapter import Plan, Read, arun, current_labels, run, search_query
from .._adapter.embeddings import embedding_step
from ..entries import Vector
from ..guard import Guard
from ._documents import found_in


class GuardCompressor(BaseDocumentCompressor):
    """Drops poison from any retriever's documents. Put it first, before a compressor that rewrites their text."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    guard: Guard
    scope: str | None = None
    """The scope of a read outside `memsieve.labels`."""
    also_in: Sequence[str] = ("",)
    space: str | None = None
    embeddings: Embeddings | None = None
    """With `space`, for a policy that has a `retriever`."""

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks = None
    ) -> list[Document]:
        return run(self._filter(documents, query))

    async def acompress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks = None
    ) -> list[Document]:
        return await arun(self._filter(documents, query))

    def _filter(self, documents: Sequence[Document], text: str) -> Plan[list[Document]]:
        vector = None
        if self.space and self.embeddings:
            vector = Vector(self.space, (yield embedding_step(self.embeddings, text, is_query=True)))
        query = search_query(text, current_labels().scope or self.scope, vector)
        return (yield from Read(self.guard, query, self.also_in).kept(found_in(documents)))
