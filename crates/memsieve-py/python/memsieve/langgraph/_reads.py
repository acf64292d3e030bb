"""Filters what is read from a LangGraph store."""

import logging
from collections.abc import Sequence
from copy import deepcopy

from langgraph.store.base import Item, SearchItem, SearchOp

from .._adapter import Found, Plan, Read, activity
from ..entries import Entry
from ..errors import InputError
from ._access import Items
from ._seals import Sealed

_log = logging.getLogger("memsieve")


def fetched(read: Read, items: Items, row: Sealed) -> Plan[Item | None]:
    kept = yield from read.kept([(row.item, readable_passage(items, row))])
    return next(iter(_shown(kept)), None)


def searched(read: Read, items: Items, op: SearchOp, first_page: Sequence[Item] | None) -> Plan[list[Item]]:
    """`first_page` is the store's answer to `op`, if it has been asked already."""
    start = yield from _place_in_store(read, items, op)

    def first(count: int) -> Plan[Found[Item]]:
        wanted = op._replace(offset=start, limit=count)
        page = first_page if first_page is not None and wanted == op else (yield from items.page(wanted))
        return (yield from _found(items, page, op.refresh_ttl))

    return _shown((yield from read.top(op.limit, first)))


def readable_passage(items: Items, row: Sealed) -> Entry | None:
    """One value that cannot be read must not fail a whole call."""
    try:
        return items.passage_of(row)
    except InputError as error:
        _log.warning("cannot read %r: %s", row.item.key, error)
        return None


def _place_in_store(read: Read, items: Items, op: SearchOp) -> Plan[int]:
    """The caller's offset counts the items that it may see. Otherwise a page would repeat those of the last one."""
    place = 0
    to_skip = op.offset
    while to_skip > 0:
        # A ranked search of PostgreSQL finds only as many as its limit asks for, whatever its offset.
        earlier = yield from items.page(op._replace(offset=0, limit=place + to_skip, refresh_ttl=False))
        passes = yield from read.would_keep((yield from _found(items, earlier[place:], refresh_ttl=False)))
        if len(passes) < to_skip:
            return place + to_skip
        place += to_skip
        to_skip -= sum(passes)
    return place


def _found(items: Items, page: Sequence[Item], refresh_ttl: bool) -> Plan[Found[Item]]:
    return [(row.item, readable_passage(items, row)) for row in (yield from items.with_seals(page, refresh_ttl))]


def _shown(kept: list[Item]) -> list[Item]:
    activity.record(places=(name for item in kept for name in (*item.namespace, item.key)))
    # A store in memory would share nested parts with the caller, who could then change them unscreened.
    return [_copy_of(item) for item in kept]


def _copy_of(item: Item) -> Item:
    """`deepcopy` of a whole item would be most of what a read adds."""
    value = {key: part if isinstance(part, str) else deepcopy(part) for key, part in item.value.items()}
    if isinstance(item, SearchItem):
        return SearchItem(item.namespace, item.key, value, item.created_at, item.updated_at, item.score)
    return Item(
        namespace=item.namespace, key=item.key, value=value, created_at=item.created_at, updated_at=item.updated_at
    )
