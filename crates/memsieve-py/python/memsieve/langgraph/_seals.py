"""How a seal is kept in a LangGraph store: as an item of its own."""

from functools import lru_cache
from typing import NamedTuple

from langgraph.store.base import GetOp, Item, PutOp

from .._adapter import content_id, stored_seal
from .._adapter.values import Numbers, text_of

Namespace = tuple[str, ...]

SEALS: Namespace = ("~memsieve",)
"""Each seal is an item here. Inside the value it would be embedded with it, and spoil the ranking."""


class Sealed(NamedTuple):
    """An item, and the item that holds its seal."""

    item: Item
    seal_item: Item | None

    @property
    def seal(self) -> str | None:
        return stored_seal(self.seal_item.value.get("seal")) if self.seal_item else None

    @property
    def numbers(self) -> Numbers:
        """A seal that names no form is over the exact value of each float."""
        is_binary = self.seal_item is not None and self.seal_item.value.get("numbers") != "decimal"
        return "binary" if is_binary else "decimal"

    def text(self) -> str:
        return text_of(self.item.value, self.numbers)


def seal_key(item: Item | GetOp | PutOp) -> str:
    return _key_for(tuple(item.namespace), item.key)


# Reads return the same items again and again.
@lru_cache(maxsize=4096)
def _key_for(namespace: Namespace, key: str) -> str:
    return content_id(namespace, key)


def get_seal(item: Item | GetOp | PutOp, refresh_ttl: bool = False) -> GetOp:
    return GetOp(SEALS, seal_key(item), refresh_ttl)


def put_seal(item: Item | PutOp, seal: str | None, numbers: Numbers = "decimal") -> PutOp:
    # A store does not tell the TTL of an item that it holds, so that item's seal gets none.
    ttl = item.ttl if isinstance(item, PutOp) else None
    return PutOp(SEALS, seal_key(item), {"seal": seal, "numbers": numbers}, index=False, ttl=ttl)


def is_reserved(namespace: Namespace) -> bool:
    return tuple(namespace[:1]) == SEALS
