"""The vector store that the agent is given."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.stores import BaseStore
from langchain_core.vectorstores import VectorStore

from .._adapter import (
    Adapter,
    Found,
    OnProgress,
    OnStop,
    Plan,
    Read,
    Step,
    Stopped,
    arun,
    content_id,
    current_labels,
    method,
    own_rows,
    replaced,
    run,
    search_query,
    unpacked,
)
from .._adapter.embeddings import embedding_step
from ..entries import Entry, Origin, Query
from ..errors import InputError
from ..guard import Guard
from ..reports import Adoption
from ..review import Delivery
from ._documents import found_in, passage_of, sealed, unsealed_metadata
from ._parents import GuardedParents
from ._searches import Searches
from ._stores import kind_of


class GuardedVectorStore(Adapter, Searches):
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
        self.inner = store
        self._access_with = kind_of(store)
        self._default_scope = scope
        self._also_in = also_in
        self._parents: GuardedParents | None = None

    @property
    def embeddings(self) -> Embeddings | None:
        return self.inner.embeddings

    # The base class turns `add_texts` and `aadd_texts` into these.
    def add_documents(self, documents: list[Document], **kwargs: Any) -> list[str]:
        return run(self._add(documents, **kwargs))

    async def aadd_documents(self, documents: list[Document], **kwargs: Any) -> list[str]:
        return await arun(self._add(documents, **kwargs))

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return run(self._get(ids))

    async def aget_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return await arun(self._get(ids))

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool | None:
        return run(self._delete(ids, kwargs))

    async def adelete(self, ids: list[str] | None = None, **kwargs: Any) -> bool | None:
        return await arun(self._delete(ids, kwargs))

    @classmethod
    def from_texts(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("make your store, wrap it in a GuardedVectorStore, and call `add_texts` on that")

    def parents(self, docstore: BaseStore[str, Document], *, id_key: str = "doc_id") -> GuardedParents:
        """The `docstore` for a `ParentDocumentRetriever` or `MultiVectorRetriever` that has this vector store."""
        self._parents = GuardedParents(docstore, self, id_key)
        return self._parents

    def adopt(
        self,
        queries: Iterable[Query | str] = (),
        *,
        ids: Sequence[str] | None = None,
        scope_of: Callable[[Document], str | None] | None = None,
        calibrate: bool = True,
        on_progress: OnProgress | None = None,
        **kwargs: Any,
    ) -> Adoption:
        """Calibrates on the store's documents, seals each, and holds what looks like poison.

        Give `ids` if the store cannot list them all, and `scope_of` if they are of several scopes. `kwargs`, such
        as a namespace, go to the store's search and add.
        """
        return run(self._adopt_all(queries, ids, scope_of, calibrate, on_progress, kwargs))

    async def aadopt(
        self,
        queries: Iterable[Query | str] = (),
        *,
        ids: Sequence[str] | None = None,
        scope_of: Callable[[Document], str | None] | None = None,
        calibrate: bool = True,
        on_progress: OnProgress | None = None,
        **kwargs: Any,
    ) -> Adoption:
        return await arun(self._adopt_all(queries, ids, scope_of, calibrate, on_progress, kwargs))

    def _scope(self, options: dict[str, Any]) -> str | None:
        return current_labels().scope or options.get("namespace") or self._default_scope

    def _shares_its_ids(self, options: dict[str, Any]) -> bool:
        """Whether an id could name another scope's document. A store keeps its own namespaces apart."""
        return self._scope(options) not in (None, options.get("namespace"))

    def _add(self, documents: Iterable[Document], ids: Sequence[str] | None = None, **options: Any) -> Plan[list[str]]:
        self._seal_check.before_write()
        yield from self._catch_up()
        documents = _with_ids(list(documents), ids)
        access = self._access_with(self.inner, options, ids or ())
        scope = self._scope(options)
        keys = [document.id for document in documents if document.id]
        existing = yield from own_rows(access, keys, scope, must_know=self._shares_its_ids(options))
        entries = []
        for document in documents:
            earlier = passage_of(existing[document.id]) if document.id in existing else None
            entries.append(
                (yield from self._entry_of(document, document.id, scope, options, replaces=replaced(earlier)))
            )
        stopped: list[Stopped] = []
        seals = yield from self._screen(entries, stopped)
        if self._parents and self._on_stop:
            parts = (document for document, seal in zip(documents, seals, strict=True) if not seal)
            for part, one in zip(parts, stopped, strict=True):
                self._parents._note_stopped(part, one.verdict.held or "")

        admitted = [sealed(document, seal) for document, seal in zip(documents, seals, strict=True) if seal]
        if keys:
            # Not every store can take some documents with an id and some without.
            for document in admitted:
                document.id = document.id or str(uuid.uuid4())
        known = sorted(existing.keys() & {document.id or "" for document in admitted})
        added = (yield from access.put(admitted, known)) if admitted else []
        overwritten = [passage_of(existing[id]) for id in known]
        yield from self._forget_overwritten(overwritten, [document.page_content for document in admitted], scope)
        yield from self._seal_check.after_write(access, [id for id in added if str(id) not in existing])
        return (yield from self._report(stopped, added))

    def _delete(self, ids: list[str] | None, options: dict[str, Any]) -> Plan[bool | None]:
        if not ids:
            result: bool | None = yield method(self.inner, "delete", ids, **options)
            return result
        # Chroma takes one id in place of a list.
        ids = [ids] if isinstance(ids, str) else ids
        access = self._access_with(self.inner, options, ids)
        return (
            yield from self._delete_by_id(
                access,
                [str(id) for id in ids],
                self._scope(options),
                access.delete,
                must_know=self._shares_its_ids(options),
                may_spare=bool(options.keys() - {"namespace"}),
            )
        )

    def _entry_of(
        self, document: Document, id: str | None, scope: str | None, options: dict[str, Any], **more: Any
    ) -> Plan[Entry]:
        text = document.page_content
        metadata = unsealed_metadata(document)
        vector = yield from self._vector(text)
        record = {"metadata": metadata, "options": options}
        return self._entry(text, id or self._id_for(scope, text, metadata), scope, record, vector=vector, **more)

    def _get(self, ids: Sequence[str]) -> Plan[list[Document]]:
        yield from self._catch_up()
        documents = yield method(self.inner, "get_by_ids", list(ids))
        read = Read(self.guard, search_query(None, self._scope({})), self._also_in)
        return (yield from read.kept(found_in(documents)))

    def _search(self, name: str, wanted: str | list[float], /, k: int | None, **options: Any) -> Plan[list[Any]]:
        fetch_k = options.get("fetch_k", self._access_with.FILTERED_FETCH_K if options.get("filter") else None)

        def first(count: int | None) -> Plan[Found[Any]]:
            # The store picks its `k` from `fetch_k` candidates, so there must be as many more of those.
            more = {"fetch_k": fetch_k + count - k} if fetch_k and count and k else {}
            return found_in((yield method(self.inner, name, wanted, k=count, **options | more)))

        yield from self._catch_up()
        text = wanted if isinstance(wanted, str) else None
        query = search_query(text, self._scope(options), (yield from self._vector(text, is_query=True)))
        read = Read(self.guard, query, self._also_in)
        if k is None:
            # The store then has a number of its own.
            return (yield from read.kept((yield from first(None))))
        return (yield from read.top(k, first))

    def _adopt_all(
        self,
        queries: Iterable[Query | str],
        ids: Sequence[str] | None,
        scope_of: Callable[[Document], str | None] | None,
        calibrate: bool,
        on_progress: OnProgress | None,
        options: dict[str, Any],
    ) -> Plan[Adoption]:
        access = self._access_with(self.inner, options, ids or ())
        for_adding = {key: value for key, value in options.items() if key != "filter"}

        def memory_of(document: Document) -> Plan[Entry]:
            scope = scope_of(document) if scope_of else self._scope(options)
            return self._entry_of(document, access.key_of(document), scope, for_adding, seal=passage_of(document).seal)

        return self._adopt(access, memory_of, queries, ids, calibrate, on_progress)

    def _store(self, delivery: Delivery) -> Plan[None]:
        entry = delivery.entry
        record = unpacked(entry.metadata)
        access = self._access_with(self.inner, record["options"])
        key, row = yield from self._place_for(access, delivery)
        document = Document(entry.text, id=key, metadata=record["metadata"])
        if row and entry.seal and _is_the_same(row, document):
            yield from access.reseal([row], [entry.seal])
        else:
            yield from access.put([sealed(document, entry.seal)], [key] if row else [])
            yield from self._forget_overwritten([passage_of(row)] if row else [], [entry.text], entry.scope)
        if self._parents:
            yield from self._parents._note_released(document)

    def _embed(self, text: str, is_query: bool) -> Step:
        if self.embeddings is None:
            raise InputError("`space` needs a store that offers its `embeddings`")
        return embedding_step(self.embeddings, text, is_query)


def _with_ids(documents: list[Document], ids: Sequence[str] | None) -> list[Document]:
    if not ids:
        return documents
    if len(ids) != len(documents):
        raise InputError(f"there are {len(ids)} ids for {len(documents)} documents")
    texts = (None if id is None else str(id) for id in ids)
    return [document.model_copy(update={"id": id}) for document, id in zip(documents, texts, strict=True)]


def _is_the_same(stored: Document, released: Document) -> bool:
    """An entry that was held when it was adopted is still in the store, and keeps its vector and its types."""
    return content_id(stored.page_content, unsealed_metadata(stored)) == content_id(
        released.page_content, released.metadata
    )
