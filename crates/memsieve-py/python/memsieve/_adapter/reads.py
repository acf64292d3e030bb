"""Filters what a store returned."""

import logging
from collections.abc import Iterable, Sequence
from typing import TypeVar

from ..entries import Entry, Query, Vector
from ..guard import Guard
from ..verdicts import Filtered
from .activity import record
from .labels import current_labels
from .plan import Plan, method

_T = TypeVar("_T")
_log = logging.getLogger("memsieve")
_MAX_PASSAGES = 1000


def search_query(text: str | None, scope: str | None, vector: Vector | None = None) -> Query:
    labels = current_labels()
    return Query(text or "", scope, labels.source, labels.turn, vector, labels.conversation, labels.conversation_scope)


def log_id(id: object) -> str | None:
    """A stored item's id, in a form that cannot make the read fail. It serves only to name the item in logs."""
    return None if id is None else str(id)[:200].encode(errors="replace").decode()


def kept(
    guard: Guard, query: Query, found: Sequence[tuple[_T, Entry]], also_in: Iterable[str] = (), is_search: bool = True
) -> Plan[list[_T]]:
    """Of a store's items, each with its passage, those that the agent may see. A passage has no origin but its seal's."""
    name = "filter" if is_search and query.text.strip() else "filter_each"
    also_in = [also_in] if isinstance(also_in, str) else sorted(set(also_in))
    items: list[_T] = []
    # A search that found nothing still joins the history.
    end = max(len(found), 1) if name == "filter" else len(found)
    for start in range(0, end, _MAX_PASSAGES):
        part = found[start : start + _MAX_PASSAGES]
        filtered: Filtered = yield method(guard, name, query, [passage for _, passage in part], also_in=also_in)
        items += filtered.keep(item for item, _ in part)
        if query.conversation:
            record(recalled=filtered.keep(passage.text for _, passage in part))
        for passage in filtered.passages:
            if not passage.kept:
                # A store that several scopes share returns the others' entries all the time.
                level = logging.INFO if passage.seal == "other_scope" else logging.WARNING
                _log.log(level, "dropped %r from a read: %r", passage.id, passage.reason or passage.decided_by)
    return items
