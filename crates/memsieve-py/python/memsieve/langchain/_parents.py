"""A guard in front of the store of whole documents that a `ParentDocumentRetriever` returns."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from langchain_core.documents import Document
from langchain_core.stores import BaseStore
from msgspec.structs import replace

from .._adapter import (
    Access,
    Adapter,
    Listing,
    OnProgress,
    Plan,
    Read,
    Step,
    Stopped,
    arun,
    blocking,
    method,
    own_rows,
    replaced,
    run,
    search_query,
    unpacked,
)
from ..entries import Entry
from ..errors import InputError
from ..reports import Adoption
from ..review import Delivery
from ._documents import passage_of, sealed, unsealed_metadata

if TYPE_CHECKING:
    from ._vector_store import GuardedVectorStore

_Row = tuple[str, Document]
_ScopeOf = Callable[[Document], str | None]
_HELD_PARTS = "memsieve_held_parts"


class _Rows(Access[_Row]):
    def __init__(self, store: BaseStore[str, Document]) -> None:
        self._store = store

    def listing(self) -> Plan[Listing]:
        return Listing((yield blocking(lambda: list(self._store.yield_keys()))))

    def _fetch(self, keys: Sequence[str]) -> Plan[list[_Row]]:
        documents = yield method(self._store, "mget", keys)
        return [(key, document) for key, document in zip(keys, documents, strict=True) if document is not None]

    def reseal(self, rows: Sequence[_Row], seals: Sequence[str]) -> Plan[None]:
        yield method(
            self._store, "mset", [(key, sealed(one, seal)) for (key, one), seal in zip(rows, seals, strict=True)]
        )

    def key_of(self, row: _Row) -> str:
        return row[0]

    def passage_of(self, row: _Row) -> Entry:
        return replace(passage_of(row[1]), id=row[0])


class GuardedParents(Adapter, BaseStore[str, Document]):
    """Screens and filters whole documents, and withholds one until each part of it that was stopped is released.

    `GuardedVectorStore.parents` makes one.
    """

    def __init__(self, store: BaseStore[str, Document], parts: "GuardedVectorStore", id_key: str) -> None:
        super().__init__(parts.guard, f"{parts.name}:parents", parts._origin, parts._on_stop, parts._space)
        self.inner = store
        self._parts = parts
        self._id_key = id_key
        self._rows = _Rows(store)
        self._held_parts: dict[str, list[str]] = {}
        """The queue's ids of stopped parts, by their parent. The retriever stores it just after them."""

    def mget(self, keys: Sequence[str]) -> list[Document | None]:
        return run(self._get(keys))

    async def amget(self, keys: Sequence[str]) -> list[Document | None]:
        return await arun(self._get(keys))

    def mset(self, key_value_pairs: Sequence[_Row]) -> None:
        run(self._set(key_value_pairs))

    async def amset(self, key_value_pairs: Sequence[_Row]) -> None:
        await arun(self._set(key_value_pairs))

    def mdelete(self, keys: Sequence[str]) -> None:
        run(self._delete(keys))

    async def amdelete(self, keys: Sequence[str]) -> None:
        await arun(self._delete(keys))

    def yield_keys(self, *, prefix: str | None = None) -> Iterator[str]:
        yield from self.inner.yield_keys(prefix=prefix)

    def adopt(self, *, scope_of: _ScopeOf | None = None, on_progress: OnProgress | None = None) -> Adoption:
        """Seals the documents, and holds what looks like poison. Adopt the vector store first, which calibrates."""
        return run(self._adopt_all(scope_of, on_progress))

    async def aadopt(self, *, scope_of: _ScopeOf | None = None, on_progress: OnProgress | None = None) -> Adoption:
        return await arun(self._adopt_all(scope_of, on_progress))

    def _note_stopped(self, part: Document, held: str) -> None:
        if self._id_key in part.metadata:
            self._held_parts.setdefault(str(part.metadata[self._id_key]), []).append(held)

    def _note_released(self, part: Document) -> Plan[None]:
        """The queue does not keep a decision for good, so the parent must stop asking for it."""
        if self._id_key in part.metadata:
            for key, parent in (yield from self._rows.fetch([str(part.metadata[self._id_key])])):
                yield method(self.inner, "mset", [(key, (yield from self._without_released_parts(parent)))])

    def _get(self, keys: Sequence[str]) -> Plan[list[Document | None]]:
        yield from self._catch_up()
        found = []
        for key, stored in (yield from self._rows.fetch(keys)):
            document = yield from self._without_released_parts(stored)
            if _HELD_PARTS not in document.metadata:
                found.append(((key, document), self._rows.passage_of((key, document))))
        read = Read(self.guard, search_query(None, self._parts._scope({})), self._parts._also_in)
        kept = dict((yield from read.kept(found)))
        return [kept.get(key) for key in keys]

    def _without_released_parts(self, document: Document) -> Plan[Document]:
        metadata = dict(document.metadata)
        for held in metadata.pop(_HELD_PARTS, ()):
            if not (yield from self._is_released(held)):
                metadata.setdefault(_HELD_PARTS, []).append(held)
        return document.model_copy(update={"metadata": metadata})

    def _is_released(self, held: str) -> Plan[bool]:
        try:
            return (yield method(self.guard.review, "get", held)).status in ("approved", "released")
        except InputError:
            return False

    def _set(self, rows: Sequence[_Row]) -> Plan[None]:
        yield from self._catch_up()
        rows = [(key, self._with_held_parts(key, document)) for key, document in rows]
        scope = self._parts._scope({})
        existing = yield from own_rows(self._rows, [key for key, _ in rows], scope, must_know=True)
        entries = []
        for key, document in rows:
            earlier = self._rows.passage_of(existing[key]) if key in existing else None
            entries.append((yield from self._entry_of(key, document, scope, replaces=replaced(earlier))))
        stopped: list[Stopped] = []
        seals = yield from self._screen(entries, stopped)
        admitted = [(key, sealed(document, seal)) for (key, document), seal in zip(rows, seals, strict=True) if seal]
        yield method(self.inner, "mset", admitted)
        yield from self._report(stopped, None)

    def _with_held_parts(self, key: str, document: Document) -> Document:
        held = self._held_parts.pop(key, None)
        return document.model_copy(update={"metadata": document.metadata | {_HELD_PARTS: held}}) if held else document

    def _delete(self, keys: Sequence[str]) -> Plan[None]:
        def delete(allowed: Sequence[str]) -> Plan[None]:
            yield method(self.inner, "mdelete", allowed)

        yield from self._delete_by_id(self._rows, keys, self._parts._scope({}), delete, must_know=True)

    def _adopt_all(self, scope_of: _ScopeOf | None, on_progress: OnProgress | None) -> Plan[Adoption]:
        def memory_of(row: _Row) -> Plan[Entry]:
            scope = scope_of(row[1]) if scope_of else self._parts._scope({})
            return self._entry_of(*row, scope, seal=self._rows.passage_of(row).seal)

        return self._adopt(self._rows, memory_of, (), None, False, on_progress)

    def _entry_of(self, key: str, document: Document, scope: str | None, **more: Any) -> Plan[Entry]:
        vector = yield from self._vector(document.page_content)
        record = {"metadata": unsealed_metadata(document)}
        return self._entry(document.page_content, key, scope, record, vector=vector, **more)

    def _store(self, delivery: Delivery) -> Plan[None]:
        entry = delivery.entry
        key, _ = yield from self._place_for(self._rows, delivery)
        document = Document(entry.text, metadata=unpacked(entry.metadata)["metadata"])
        document = yield from self._without_released_parts(document)
        yield method(self.inner, "mset", [(key, sealed(document, entry.seal))])

    def _embed(self, text: str, is_query: bool) -> Step:
        return self._parts._embed(text, is_query)
