"""Unguarded access to a LangGraph store's items, each with its seal."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, SearchOp

from .._adapter import Access, Listing, Plan, everything, log_id, method
from .._adapter.access import OVERLAPPING_PAGES
from ..entries import Entry
from ._seals import SEALS, Namespace, Sealed, get_seal, is_reserved, put_seal

# PostgreSQL takes 65,535 parameters in a statement. A put has five, and its seal five more.
_MAX_GROUPS_IN_A_BATCH = 5000


def id_of(item: Item | PutOp) -> str:
    return json.dumps([*item.namespace, item.key])


class Items(Access[Sealed]):
    def __init__(self, store: BaseStore, scope: Callable[[Namespace], str | None]) -> None:
        self._store = store
        self._scope = scope

    def listing(self) -> Plan[Listing]:
        items = yield from everything(lambda count: method(self._store, "search", (), limit=count, refresh_ttl=False))
        # Only an empty page shows the end, since the store may have cut the reply at a limit of its own.
        while page := (yield method(self._store, "search", (), limit=1000, offset=len(items), refresh_ttl=False)):
            known = set(map(id_of, items))
            items += page
            if any(id_of(item) in known for item in page):
                return Listing(_keys_of(items), OVERLAPPING_PAGES)
        return Listing(_keys_of(items))

    def _fetch(self, keys: Sequence[str]) -> Plan[list[Sealed]]:
        places = [json.loads(key) for key in keys]
        gets = [GetOp(tuple(place[:-1]), place[-1], refresh_ttl=False) for place in places]
        answers = yield from self.in_batches([[get, get_seal(get)] for get in gets])
        return [Sealed(item, seal_item) for item, seal_item in answers if item]

    def reseal(self, rows: Sequence[Sealed], seals: Sequence[str]) -> Plan[None]:
        yield from self.in_batches(
            [[put_seal(row.item, seal, row.numbers)] for row, seal in zip(rows, seals, strict=True)]
        )

    def key_of(self, row: Sealed) -> str:
        return id_of(row.item)

    def passage_of(self, row: Sealed) -> Entry:
        return Entry(row.text(), log_id(row.item.key), scope=self._scope(row.item.namespace), seal=row.seal)

    def in_batches(self, groups: Sequence[Sequence[Op]]) -> Plan[list[list[Any]]]:
        """The store's answers to each group of operations. An item and its seal stay in one batch."""
        answers = []
        for start in range(0, len(groups), _MAX_GROUPS_IN_A_BATCH):
            part = groups[start : start + _MAX_GROUPS_IN_A_BATCH]
            ops = [op for group in part for op in group]
            results = iter((yield method(self._store, "batch", ops)) if ops else ())
            answers += [[next(results) for _ in group] for group in part]
        return answers

    def with_seals(self, items: Sequence[Item], refresh_ttl: bool) -> Plan[list[Sealed]]:
        answers = yield from self.in_batches([[get_seal(item, refresh_ttl)] for item in items])
        return [Sealed(item, seal_item) for item, (seal_item,) in zip(items, answers, strict=True)]

    def page(self, op: SearchOp | ListNamespacesOp) -> Plan[list[Any]]:
        """The page that the caller would get if the store held no seals."""
        if not may_meet_seals(op):
            (found,) = yield method(self._store, "batch", [op])
            return list(found)
        end = op.offset + op.limit
        limit = 2 * end + 1
        while True:
            (found,) = yield method(self._store, "batch", [op._replace(offset=0, limit=limit)])
            own = [one for one in found if not is_reserved(one.namespace if isinstance(one, Item) else one)]
            if len(own) >= end or len(found) < limit:
                return own[op.offset : end]
            limit *= 4


def may_meet_seals(op: SearchOp | ListNamespacesOp) -> bool:
    # SQL stores match a prefix by its characters.
    return isinstance(op, ListNamespacesOp) or SEALS[0].startswith("".join(op.namespace_prefix[:1]))


def _keys_of(items: Sequence[Item]) -> list[str]:
    own = [item for item in items if not is_reserved(item.namespace)]
    return [id_of(item) for item in sorted(own, key=lambda item: item.created_at)]
