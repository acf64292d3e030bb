"""Unguarded access to any vector store, by LangChain's interface alone."""

from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.documents import Document
from langchain_core.vectorstores import InMemoryVectorStore, VectorStore

from .._adapter import Access, CannotFetchError, Listing, Plan, everything, method
from ..entries import Entry
from ..errors import StoreError
from ._documents import id_of, passage_of, sealed


class Documents(Access[Document]):
    """`options` are the caller's, such as a namespace or a filter."""

    FILTERED_FETCH_K: int | None = None
    """How many candidates the store looks through by default, if it applies a filter only after its search."""

    def __init__(self, store: VectorStore, options: dict[str, Any], ids: Iterable[Any] = ()) -> None:
        self.ids_by_key = {str(id): id for id in ids}
        """Some stores have numbers for ids, and get them back as such."""
        self.store: Any = store
        self.options = options

    def listing(self) -> Plan[Listing]:
        if not self.options.get("filter") and (listing := (yield from self._whole_listing())):
            return listing
        # Any word serves, since the search is for everything.
        documents = yield from everything(lambda k: method(self.store, "similarity_search", "all", k=k, **self.options))
        if not all(map(id_of, documents)):
            raise StoreError("the store returns documents with no id, so their seals cannot be stored")
        doubt = "it was listed by a search, which an index or a limit may cut short; give `ids` to be sure"
        return Listing(sorted(map(self.key_of, documents)), doubt)

    def _whole_listing(self) -> Plan[Listing | None]:
        yield from ()
        return Listing(list(self.store.store)) if isinstance(self.store, InMemoryVectorStore) else None

    def _fetch(self, keys: Sequence[str]) -> Plan[list[Document]]:
        try:
            return list((yield method(self.store, "get_by_ids", self._ids(keys))))
        except NotImplementedError:
            raise CannotFetchError(self.store) from None

    def put(self, documents: Sequence[Document], known: Sequence[str]) -> Plan[list[str]]:
        """Adds documents, in place of those under the `known` ids. LangChain's standard tests require that."""
        # Some stores read only the argument.
        ids = {"ids": self._ids([one.id or "" for one in documents])} if all(one.id for one in documents) else {}
        options = {key: value for key, value in self.options.items() if key != "filter"}
        added: list[str] = yield method(self.store, "add_documents", list(documents), **ids, **options)
        return added

    def delete(self, keys: Sequence[str]) -> Plan[bool | None]:
        result: bool | None = yield method(self.store, "delete", self._ids(keys), **self.options)
        return result

    def reseal(self, rows: Sequence[Document], seals: Sequence[str]) -> Plan[None]:
        yield from self.put(list(map(sealed, rows, seals)), list(map(self.key_of, rows)))

    def key_of(self, row: Document) -> str:
        return id_of(row) or ""

    def passage_of(self, row: Document) -> Entry:
        return passage_of(row)

    def _ids(self, keys: Sequence[str]) -> Sequence[str | int]:
        """The keys, of the type that the store takes."""
        return [self.ids_by_key.get(key, key) for key in keys]
