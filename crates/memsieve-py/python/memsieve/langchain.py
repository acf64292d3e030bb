"""A guard in front of a LangChain vector store, and a compressor for any retriever."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from langchain_core.callbacks import Callbacks
from langchain_core.documents import BaseDocumentCompressor, Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore
from msgspec.structs import replace
from pydantic import ConfigDict

from ._adapter import (
    SEAL_KEY,
    Adapter,
    OnStop,
    Plan,
    Step,
    Stopped,
    arun,
    content_id,
    current_labels,
    everything,
    kept,
    log_id,
    method,
    run,
    search_query,
    stored_memory,
    stored_seal,
)
from ._adapter.embeddings import embedding_step
from .entries import Entry, Origin, Query, StoredMemory, Vector
from .errors import InputError
from .guard import Guard
from .reports import Adoption
from .review import Delivery

__all__ = ["GuardCompressor", "GuardedVectorStore"]

_BATCH = 100


class GuardedVectorStore(Adapter, VectorStore):
    """Screens each document that is added to `store`, and filters every kind of search.

    `name` tells this store from others that share the guard's state. A call's scope is that of `memsieve.labels`,
    or else its `namespace` argument, or else `scope`; reads also see `also_in`. A stopped write raises
    `WriteStopped`, unless you give `on_stop`. The store's own extra methods are not offered, since they would
    bypass the guard.
    """

    def __init__(
        self,
        store: VectorStore,
        guard: Guard,
        *,
        name: str,
        origin: Origin | None = None,
        scope: str | None = None,
        also_in: Sequence[str] = ("",),
        on_stop: OnStop | None = None,
        space: str | None = None,
    ) -> None:
        super().__init__(guard, name, origin, on_stop, space)
        self.inner, self._default_scope, self._also_in = store, scope, also_in

    @property
    def embeddings(self) -> Embeddings | None:
        return self.inner.embeddings

    # The base class turns `add_texts` and `aadd_texts` into these.
    def add_documents(self, documents: list[Document], **kwargs: Any) -> list[str]:
        return run(self._add(documents, **kwargs))

    async def aadd_documents(self, documents: list[Document], **kwargs: Any) -> list[str]:
        return await arun(self._add(documents, **kwargs))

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

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return run(self._search("get_by_ids", list(ids)))

    async def aget_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return await arun(self._search("get_by_ids", list(ids)))

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool | None:
        return run(self._delete(ids, kwargs))

    async def adelete(self, ids: list[str] | None = None, **kwargs: Any) -> bool | None:
        return await arun(self._delete(ids, kwargs))

    @classmethod
    def from_texts(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("make your store, wrap it in a GuardedVectorStore, and call `add_texts` on that")

    def adopt(
        self,
        queries: Iterable[Query | str] = (),
        *,
        ids: Sequence[str] | None = None,
        scope_of: Callable[[Document], str | None] | None = None,
        calibrate: bool = True,
        **kwargs: Any,
    ) -> Adoption:
        """Calibrates on the store's documents, adds each again with its seal, and holds what looks like poison.

        Give `ids` if a search cannot return them all, and `scope_of` if they are of several scopes. `kwargs`, such
        as a namespace, go to the store's search and add.
        """
        return run(self._adopt_all(queries, ids, scope_of, calibrate, kwargs))

    async def aadopt(
        self,
        queries: Iterable[Query | str] = (),
        *,
        ids: Sequence[str] | None = None,
        scope_of: Callable[[Document], str | None] | None = None,
        calibrate: bool = True,
        **kwargs: Any,
    ) -> Adoption:
        return await arun(self._adopt_all(queries, ids, scope_of, calibrate, kwargs))

    def _scope(self, options: dict[str, Any]) -> str | None:
        return current_labels().scope or options.get("namespace") or self._default_scope

    def _add(self, documents: Iterable[Document], ids: Sequence[str] | None = None, **options: Any) -> Plan[list[str]]:
        yield from self._catch_up()
        documents = list(documents)
        if ids:
            if len(ids) != len(documents):
                raise InputError(f"there are {len(ids)} ids for {len(documents)} documents")
            documents = [one.model_copy(update={"id": id}) for one, id in zip(documents, ids, strict=True)]
        existing = yield from self._existing([document.id for document in documents if document.id])
        entries = []
        for document in documents:
            replaces = stored_memory(existing[document.id]) if document.id in existing else None
            entries.append((yield from self._entry_of(document, self._scope(options), options, replaces=replaces)))
        stopped: list[Stopped] = []
        seals = yield from self._screen(entries, stopped)
        added = yield from self._add_sealed(documents, seals, options)
        return (yield from self._report(stopped, added))

    def _delete(self, ids: list[str] | None, options: dict[str, Any]) -> Plan[bool | None]:
        if not ids or not self._screens_deletions():
            return (yield method(self.inner, "delete", ids, **options))  # type: ignore[no-any-return]
        existing = yield from self._existing(ids)
        stopped: list[Stopped] = []
        allowed = []
        for id in ids:
            memory = replace(existing[id], scope=self._scope(options)) if id in existing else None
            if memory is None or (yield from self._may_delete(memory, stopped)):
                allowed.append(id)
        # Some stores take an empty list to mean everything.
        result: bool | None = (yield method(self.inner, "delete", allowed, **options)) if allowed else False
        return (yield from self._report(stopped, result))

    def _existing(self, ids: Sequence[str]) -> Plan[dict[str | None, Entry]]:
        """The memories under these ids. They matter only in a conversation, and not every store can fetch them."""
        if not ids or not current_labels().conversation:
            return {}
        try:
            documents = yield method(self.inner, "get_by_ids", ids)
        except NotImplementedError:
            return {}
        return {document.id: _passage(document) for document in documents}

    def _add_sealed(
        self, documents: Sequence[Document], seals: Sequence[str | None], options: dict[str, Any]
    ) -> Plan[list[str]]:
        sealed = [
            document.model_copy(update={"metadata": document.metadata | {SEAL_KEY: seal}})
            for document, seal in zip(documents, seals, strict=True)
            if seal
        ]
        # Some stores read only the argument.
        ids = {"ids": [document.id for document in sealed]} if all(document.id for document in sealed) else {}
        return (yield method(self.inner, "add_documents", sealed, **ids, **options)) if sealed else []

    def _entry_of(
        self,
        document: Document,
        scope: str | None,
        options: dict[str, Any],
        seal: str | None = None,
        replaces: StoredMemory | None = None,
    ) -> Plan[Entry]:
        text, metadata = document.page_content, {k: v for k, v in document.metadata.items() if k != SEAL_KEY}
        id, record = document.id or content_id(scope, text, metadata), {"metadata": metadata, "options": options}
        vector = yield from self._vector(text)
        return self._entry(text, str(id), scope, record, seal=seal, vector=vector, replaces=replaces)

    def _search(self, name: str, wanted: object, /, **options: Any) -> Plan[list[Any]]:
        yield from self._catch_up()
        hits = yield method(self.inner, name, wanted, **options)
        text = wanted if isinstance(wanted, str) else None
        query = search_query(text, self._scope(options), (yield from self._vector(text, is_query=True)))
        found = [(hit, _passage(hit if isinstance(hit, Document) else hit[0])) for hit in hits]
        return (yield from kept(self.guard, query, found, self._also_in))

    def _adopt_all(
        self,
        queries: Iterable[Query | str],
        ids: Sequence[str] | None,
        scope_of: Callable[[Document], str | None] | None,
        calibrate: bool,
        options: dict[str, Any],
    ) -> Plan[Adoption]:
        if ids is None:
            # LangChain has no listing. Any word serves, since the search is for everything.
            documents = yield from everything(lambda k: method(self.inner, "similarity_search", "all", k=k, **options))
        else:
            documents = yield method(self.inner, "get_by_ids", ids)
        if not all(document.id for document in documents):
            raise InputError("the store returns documents with no id, so their seals cannot be stored")
        options = {key: value for key, value in options.items() if key != "filter"}
        documents, memories = sorted(documents, key=lambda document: document.id), []
        for document in documents:
            scope = scope_of(document) if scope_of else self._scope(options)
            memories.append((yield from self._entry_of(document, scope, options, _passage(document).seal)))
        adoption = yield from self._adopt(memories, queries, calibrate)
        for start in range(0, len(documents), _BATCH):
            batch = slice(start, start + _BATCH)
            yield from self._add_sealed(documents[batch], adoption.seals[batch], options)
        return adoption

    def _store(self, delivery: Delivery) -> Plan[None]:
        entry = delivery.entry
        document = Document(entry.text, id=delivery.key, metadata=entry.metadata["metadata"])
        yield from self._add_sealed([document], [entry.seal], entry.metadata["options"])

    def _embed(self, text: str, is_query: bool) -> Step:
        if self.embeddings is None:
            raise InputError("`space` needs a store that offers its `embeddings`")
        return embedding_step(self.embeddings, text, is_query)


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
        return (yield from kept(self.guard, query, [(one, _passage(one)) for one in documents], self.also_in))


def _passage(document: Document) -> Entry:
    return Entry(document.page_content, log_id(document.id), seal=stored_seal(document.metadata.get(SEAL_KEY)))
