"""What a state knows of past writes, and how some of them are named."""

from datetime import datetime

from msgspec import Struct

from .entries import Origin
from .errors import InputError
from .verdicts import Action, Verdict


class Selection(Struct, frozen=True, kw_only=True, omit_defaults=True, repr_omit_defaults=True):
    """The writes that match every field that is set."""

    scope: str | None = None
    """`*` stands for any text. An empty name stands for entries with no scope."""
    source: str | None = None
    """`*` stands for any text. An empty name stands for entries with no source."""
    action: Action | None = None
    """The action that the policy chose, also in monitor mode. A revocation cannot select by it."""
    since: datetime | None = None
    """From this second on. It needs a time zone."""
    until: datetime | None = None
    """Up to and with this second. It needs a time zone."""

    def __post_init__(self) -> None:
        for name, time in (("since", self.since), ("until", self.until)):
            if isinstance(time, datetime) and time.utcoffset() is None:
                raise InputError(f"`{name}` needs a time zone, as in `datetime.now(UTC)`")


class Revocation(Selection, frozen=True, kw_only=True):
    """Withdraws the seals of the writes that it selects. Its `until` is always set."""

    id: str
    """By this it can be undone."""


class Admitted(Struct, frozen=True):
    """A write that reached its store."""

    id: str | None
    """The id that it was written with, or delivered under."""
    at: datetime
    scope: str | None
    source: str | None
    destination: str | None
    score: float


class LoggedDecision(Struct, frozen=True):
    """A line of the decision log. The entry's text is not in it, so its findings' spans count bytes of UTF-8."""

    number: int
    """Its place in the log. Later decisions have higher numbers."""
    at: datetime
    scope: str | None
    origin: Origin
    source: str | None
    destination: str | None
    text_bytes: int
    verdict: Verdict
