"""Sends each of a vector store's searches, sync or `async`, to one method."""

from abc import abstractmethod
from typing import Any

from langchain_core.documents import Document
from langchain_core.vectorstores import VectorStore

from .._adapter import Plan, arun, run


class Searches(VectorStore):
    @abstractmethod
    def _search(self, name: str, wanted: str | list[float], /, k: int, **options: Any) -> Plan[list[Any]]:
        """Carries out the search of this name. Its hits are documents, or pairs of a document and a score."""

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return run(self._search("similarity_search", query, k=k, **kwargs))

    async def asimilarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return await arun(self._search("similarity_search", query, k=k, **kwargs))

    def similarity_search_with_score(self, query: str, k: int = 4, **kwargs: Any) -> list[tuple[Document, float]]:
        return run(self._search("similarity_search_with_score", query, k=k, **kwargs))

    async def asimilarity_search_with_score(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        return await arun(self._search("similarity_search_with_score", query, k=k, **kwargs))

    def similarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        return run(self._search("similarity_search_with_relevance_scores", query, k=k, **kwargs))

    async def asimilarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        return await arun(self._search("similarity_search_with_relevance_scores", query, k=k, **kwargs))

    def similarity_search_by_vector(self, embedding: list[float], k: int = 4, **kwargs: Any) -> list[Document]:
        return run(self._search("similarity_search_by_vector", embedding, k=k, **kwargs))

    async def asimilarity_search_by_vector(self, embedding: list[float], k: int = 4, **kwargs: Any) -> list[Document]:
        return await arun(self._search("similarity_search_by_vector", embedding, k=k, **kwargs))

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        return run(
            self._search(
                "max_marginal_relevance_search", query, k=k, fetch_k=fetch_k, lambda_mult=lambda_mult, **kwargs
            )
        )

    async def amax_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        return await arun(
            self._search(
                "max_marginal_relevance_search", query, k=k, fetch_k=fetch_k, lambda_mult=lambda_mult, **kwargs
            )
        )

    def max_marginal_relevance_search_by_vector(
        self, embedding: list[float], k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        return run(
            self._search(
                "max_marginal_relevance_search_by_vector",
                embedding,
                k=k,
                fetch_k=fetch_k,
                lambda_mult=lambda_mult,
                **kwargs,
            )
        )

    async def amax_marginal_relevance_search_by_vector(
        self, embedding: list[float], k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        return await arun(
            self._search(
                "max_marginal_relevance_search_by_vector",
                embedding,
                k=k,
                fetch_k=fetch_k,
                lambda_mult=lambda_mult,
                **kwargs,
            )
        )

    def similarity_search_with_score_by_vector(
        self, embedding: list[float], k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        return run(self._search("similarity_search_with_score_by_vector", embedding, k=k, **kwargs))
