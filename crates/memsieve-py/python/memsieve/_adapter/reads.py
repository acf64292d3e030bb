"""Filters what a store returned, and asks it for more where entries were dropped."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..entries import Entry, Query, Vector
from ..guard import Guard
from ..verdicts import Filtered
from .activity import record
from .labels import current_labels
from .plan import Plan, method

_T = TypeVar("_T")

Found = Sequence[tuple[_T, Entry | None]]
"""A store's items, each with its passage. One with none is never shown. A passage has no origin but its seal's."""

_log = logging.getLogger("memsieve")
_MAX_PASSAGES = 1000
_MAX_EXTRA_PLACES = 1000
# Poison comes in groups, and each further request may cost an embedding.
_PLACES_FOR_EACH_DROPPED = 4


def search_query(text: str | None, scope: str | None, vector: Vector | None = None) -> Query:
    labels = current_labels()
    return Query(text or "", scope, labels.source, labels.turn, vector, labels.conversation, labels.conversation_scope)


def log_id(id: object) -> str | None:
    """A stored item's id, in a form that cannot make the read fail. It serves only to name the item in logs."""
    return None if id is None else str(id)[:200].encode(errors="replace").decode()


@dataclass
class Read:
    guard: Guard
    query: Query
    also_in: Iterable[str] = ()
    sees_labelled_scopes: bool = False
    """Whether it also sees the scopes that its passages are labelled with. A seal still binds each to its own."""
    is_search: bool = True
    """Whether the passages are compared with each other, and the query is recorded."""

    def kept(self, found: Found[_T]) -> Plan[list[_T]]:
        """The items that the agent may see."""
        is_set = self.is_search and bool(self.query.text.strip())
        return (yield from self._filter("filter" if is_set else "filter_each", found))

    def top(self, count: int, first: Callable[[int], Plan[Found[_T]]]) -> Plan[list[_T]]:
        """The first `count` items that the agent may see, given a way to get the store's first so many."""
        asked = count
        found = yield from first(asked)
        items = yield from self.kept(found)
        seen = Counter(passage for _, passage in found)
        while len(items) < count and len(found) >= asked:
            if asked >= count + _MAX_EXTRA_PLACES:
                _log.warning(
                    "a read has %d of %d entries, since the store's next %d were dropped", len(items), count, asked
                )
                break
            dropped = len(found) - len(items)
            asked = count + min(_PLACES_FOR_EACH_DROPPED * dropped, _MAX_EXTRA_PLACES)
            found = yield from first(asked)
            # The new ones are judged beside the earlier ones, since they may be more of the same group.
            passes = yield from self.would_keep(found)
            is_new = _mark_new(found, seen)
            candidates = [pair for pair, *checks in zip(found, passes, is_new, strict=True) if all(checks)]
            while candidates and (missing := count - len(items)):
                items += yield from self._filter("filter_each", candidates[:missing])
                candidates = candidates[missing:]
        return items

    def would_keep(self, found: Found[_T]) -> Plan[list[bool]]:
        """For each item, whether it would be shown. The conversation observes none of them."""
        query = self.query if self.is_search else Query("", self.query.scope)
        passages = [passage for _, passage in found if passage is not None]
        verdicts = []
        for start in range(0, len(passages), _MAX_PASSAGES):
            part = passages[start : start + _MAX_PASSAGES]
            verdicts += (yield method(self.guard, "preview", query, part, also_in=self._scopes(part))).passages
        remaining = iter(verdicts)
        return [passage is not None and next(remaining).kept for _, passage in found]

    def _filter(self, name: str, found: Found[_T]) -> Plan[list[_T]]:
        readable = [(item, passage) for item, passage in found if passage is not None]
        items: list[_T] = []
        # A search that found nothing still joins the history.
        end = max(len(readable), 1) if name == "filter" else len(readable)
        for start in range(0, end, _MAX_PASSAGES):
            part = readable[start : start + _MAX_PASSAGES]
            passages = [passage for _, passage in part]
            filtered: Filtered = yield method(self.guard, name, self.query, passages, also_in=self._scopes(passages))
            items += filtered.keep(item for item, _ in part)
            if self.query.conversation:
                record(recalled=filtered.keep(passage.text for passage in passages))
            _log_dropped(filtered)
        return items

    def _scopes(self, passages: Sequence[Entry]) -> list[str]:
        scopes = {self.also_in} if isinstance(self.also_in, str) else set(self.also_in)
        if self.sees_labelled_scopes:
            scopes.update(passage.scope or "" for passage in passages)
        return sorted(scopes)


def _mark_new(found: Found[_T], seen: Counter[Entry | None]) -> list[bool]:
    """Adds the passages to `seen`. They are counted, since a store with no ids may hold one text twice."""
    counts: Counter[Entry | None] = Counter()
    is_new = []
    for _, passage in found:
        counts[passage] += 1
        is_new.append(counts[passage] > seen[passage])
    seen |= counts
    return is_new


def _log_dropped(filtered: Filtered) -> None:
    for passage in filtered.passages:
        if not passage.kept:
            # A store that several scopes share returns the others' entries all the time.
            level = logging.INFO if passage.seal == "other_scope" else logging.WARNING
            _log.log(level, "dropped %r from a read: %r", passage.id, passage.reason or passage.decided_by)
