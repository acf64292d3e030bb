"""Deletes a scope's nodes from an index, and their text from the guard's state."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from llama_index.core.schema import BaseNode
from llama_index.core.storage.docstore.utils import json_to_doc

from .._adapter import CannotFetchError, Plan, method, refuse_anothers, unpacked
from .._adapter.owners import is_anothers, unknown_owner
from ..entries import Entry
from ._nodes import passage_of

if TYPE_CHECKING:
    from ._guard import IndexGuard


def delete_nodes(sieve: "IndexGuard", ids: Sequence[str], options: dict[str, Any]) -> Plan[None]:
    if isinstance(ids, str):
        raise TypeError("expected a list of ids, not one str")
    access = sieve._access()
    scope = sieve._scope()
    yield from sieve._delete_by_id(
        access, ids, scope, lambda keys: access.delete(keys, **options), must_know=bool(scope)
    )


def delete_document(sieve: "IndexGuard", ref_doc_id: str, options: dict[str, Any]) -> Plan[None]:
    if nodes := (yield from own_nodes_of(sieve, ref_doc_id)):
        yield from delete_nodes(sieve, [node.node_id for node in nodes], options)
    else:
        # The store may be one that cannot show them.
        yield method(sieve._needed_index(), "delete_ref_doc", ref_doc_id, delete_from_docstore=True, **options)
    yield from sieve._forget((yield from _held_nodes_of(sieve, ref_doc_id)))


def _held_nodes_of(sieve: "IndexGuard", ref_doc_id: str) -> Plan[list[Entry]]:
    """A release must not bring back a part of a deleted document."""
    scope = sieve._scope()
    entries = [held.entry for held in (yield method(sieve.guard.review, "list"))]
    own = [entry for entry in entries if entry.destination == sieve.name and entry.scope == scope]
    of_document = [entry for entry in own if json_to_doc(unpacked(entry.metadata)).ref_doc_id == ref_doc_id]
    return [Entry(entry.text, entry.id, scope=scope) for entry in of_document]


def own_nodes_of(sieve: "IndexGuard", ref_doc_id: str) -> Plan[list[BaseNode]]:
    try:
        nodes = yield from sieve._access().of_document(ref_doc_id)
    except CannotFetchError as error:
        if sieve._scope() is not None:
            raise unknown_owner(error) from error
        return []
    # Two scopes may each have a document of one id.
    own = [node for node in nodes if not is_anothers(passage_of(node), sieve._scope())]
    if not own:
        refuse_anothers(map(passage_of, nodes), sieve._scope())
    return own
