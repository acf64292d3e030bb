"""Unguarded access to a store's rows by id: what adoption and the checks by id need from any framework."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from ..entries import Entry
from ..errors import StoreError
from .plan import Plan, Step

SEAL_KEY = "memsieve_seal"
OVERLAPPING_PAGES = "its pages overlap, and so may leave some out"

Row = TypeVar("Row")
"""What the framework stores: a document, a node or an item."""

_MAX_SEAL_CHARS = 32 << 10
_MAX_KEYS_IN_A_FETCH = 500


class Listing(NamedTuple):
    keys: list[str]
    doubt: str | None = None
    """Why the store may hold more than these."""


class CannotFetchError(StoreError):
    def __init__(self, store: object) -> None:
        super().__init__(f"`{type(store).__name__}` cannot fetch an entry by its id")


class Access(ABC, Generic[Row]):
    @abstractmethod
    def listing(self) -> Plan[Listing]:
        """The keys of all rows. A reply that is shorter than what was asked for does not show that they are all."""

    @abstractmethod
    def _fetch(self, keys: Sequence[str]) -> Plan[list[Row]]:
        """As `fetch`, for one key or more, and few enough for one request."""

    @abstractmethod
    def reseal(self, rows: Sequence[Row], seals: Sequence[str]) -> Plan[None]:
        """Gives new seals to rows that are in the store. If it is cut short, each row must still be there, once."""

    @abstractmethod
    def key_of(self, row: Row) -> str: ...

    @abstractmethod
    def passage_of(self, row: Row) -> Entry:
        """The row's text and seal, as a read would screen it."""

    def spelling_of(self, key: str) -> str:
        """One spelling for all the keys that the store takes to be the same."""
        return key

    def fetch(self, keys: Sequence[str]) -> Plan[list[Row]]:
        """The rows that the store has under these keys, in any order. It may raise `CannotFetchError`."""
        rows: list[Row] = []
        # Many stores take an empty list to mean everything, so none is sent.
        for start in range(0, len(keys), _MAX_KEYS_IN_A_FETCH):
            rows += yield from self._fetch(keys[start : start + _MAX_KEYS_IN_A_FETCH])
        return rows


def stored_seal(value: object) -> str | None:
    """Whoever can write to the store can put anything in a seal's place."""
    return value if isinstance(value, str) and value.isascii() and len(value) <= _MAX_SEAL_CHARS else None


def comes_from(store: object, module: str) -> bool:
    """Whether the store's class, or one that it extends, is from this module. Users install only the one they use."""
    return any(f"{kind.__module__}.".startswith(f"{module}.") for kind in type(store).__mro__)


def uuid_spelling(key: str) -> str:
    """Qdrant and PostgreSQL read a UUID in either case, and with or without hyphens."""
    try:
        return str(uuid.UUID(key))
    except ValueError:
        return key


def everything(first: Callable[[int], Step]) -> Plan[list[Any]]:
    """As many items as a store will give, with a way to get the first so many. It may have a limit of its own."""
    count = 1000
    while len(items := (yield first(count))) >= count:
        count *= 4
    return list(items)
