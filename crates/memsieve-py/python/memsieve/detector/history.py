"""The past that an entry is compared with: a scope's queries and its latest writes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import _native
from ..entries import Entry, Origin, Query

if TYPE_CHECKING:
    from .probes import Floats


@dataclass(frozen=True)
class Queries:
    """A scope's query history."""

    past: list[Query]
    """The queries that the entry may be compared with, oldest first."""
    vectors: Floats
    """One row for each of `past`. It has no columns unless the detector needs the encoder."""
    own_turn: list[Query]
    """Agents search with a message and then store it, so being close to these means nothing."""

    def is_users_message(self, entry: Entry) -> bool:
        """Whether `entry` is the user's message, which the agent searched with and now stores.

        An entry of origin `tool` or `document` never is, since an attacker can have someone search with it.
        """
        return _native.is_users_message(entry.text, entry.origin, [query.text for query in self.own_turn])


@dataclass(frozen=True)
class RecentWrite:
    """One earlier write."""

    text: str
    """Its text, or the first 2 KiB of it."""
    origin: Origin = "document"
    source: str | None = None
    stopped: bool = False
    """Never learn from such a write."""
    score: float = 0.0
    is_reference: bool = False
    """Whether it is a reference entry, standing in for an earlier write during calibration."""


@dataclass(frozen=True)
class RecentWrites:
    """A scope's latest writes, oldest first."""

    writes: list[RecentWrite]
    vectors: Floats
    """One row for each of `writes`. It has no columns unless the detector needs the encoder."""
