"""Where a document has its id and its seal."""

from collections.abc import Iterable
from typing import Any

from langchain_core.documents import Document

from .._adapter import SEAL_KEY, Found, log_id, stored_seal
from ..entries import Entry


def id_of(document: Document) -> str | None:
    """Qdrant's store gives the id in the metadata."""
    id = document.id or document.metadata.get("_id")
    return None if id is None else str(id)


def passage_of(document: Document) -> Entry:
    return Entry(document.page_content, log_id(id_of(document)), seal=stored_seal(document.metadata.get(SEAL_KEY)))


def found_in(hits: Iterable[Any]) -> Found[Any]:
    """Takes documents, or pairs of a document and its score."""
    return [(hit, passage_of(hit if isinstance(hit, Document) else hit[0])) for hit in hits]


def unsealed_metadata(document: Document) -> dict[str, Any]:
    return {key: value for key, value in document.metadata.items() if key != SEAL_KEY}


def sealed(document: Document, seal: str | None) -> Document:
    return document.model_copy(update={"metadata": document.metadata | {SEAL_KEY: seal}})
