"""The answers to a write and a read, with their reasons."""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar

from msgspec import Struct, field

Action = Literal["allow", "watch", "challenge", "quarantine", "block"]
SealStatus = Literal["missing", "current", "earlier", "unknown_key", "broken", "other_scope"]

_T = TypeVar("_T")


class Span(Struct, frozen=True):
    """A stretch of an entry's text, as in `text[span.start : span.end]`."""

    start: int
    end: int


class Finding(Struct, omit_defaults=True, repr_omit_defaults=True):
    """One measurement of an entry. Higher values are more suspicious."""

    signal: str
    value: float
    reason: str
    span: Span | None = None
    adjusted: float | None = None
    """A figure to calibrate in place of `value`."""
    threshold: float | None = None
    """The value above which the method, as published, raises its flag."""
    best_of: int | None = None
    """The number of windows of the text over which `value` is the highest."""
    details: dict[str, Any] = field(default_factory=dict)


class WeighedFinding(Finding, kw_only=True):
    """A finding, and what the policy made of it."""

    detector: str
    evidence: float
    contribution: float
    rarity: float | None = None
    not_counted: str | None = None


class Failure(Struct, frozen=True):
    """A detector's failure on one entry."""

    detector: str
    kind: str
    message: str
    is_ignored: bool = False
    """Whether the policy goes on without the detector, because it is in shadow mode or has `on_error = "ignore"`."""


class Absence(Struct, frozen=True):
    """A detector that took no part."""

    detector: str
    reason: str
    was_wanted: bool


class Verdict(Struct, frozen=True, repr_omit_defaults=True):
    """The decision on one entry."""

    id: str | None
    action: Action
    score: float
    decided_by: str
    findings: list[WeighedFinding]
    errors: list[Failure]
    reason: str | None = None
    """For any action but `allow`, the chief cause in words."""
    would_have: Action | None = None
    """In monitor mode, the action that was not enforced."""
    sat_out: list[Absence] = field(default_factory=list)
    seal: str | None = None
    """For an admitted entry. Store it beside the text."""
    held: str | None = None
    """For a stopped entry, its id in the held queue."""
    question: str | None = None
    """For a challenge, what to ask the user."""
    is_scrutinised: bool = False
    """Whether its findings weigh more, because a write from its source was blocked lately."""

    @property
    def is_admitted(self) -> bool:
        return self.action in ("allow", "watch")

    def __bool__(self) -> bool:
        """So that `if guard.check(entry):` does not admit everything."""
        return self.is_admitted


class PassageVerdict(Struct, frozen=True, repr_omit_defaults=True):
    """The decision on one retrieved passage."""

    id: str | None
    kept: bool
    seal: SealStatus
    score: float
    decided_by: str
    findings: list[WeighedFinding]
    reason: str | None = None
    would_drop: bool = False


class Filtered(Struct, frozen=True):
    """The decision on each passage of a retrieval, in its order."""

    passages: list[PassageVerdict]
    errors: list[Failure]
    sat_out: list[Absence] = field(default_factory=list)

    def keep(self, items: Iterable[_T]) -> list[_T]:
        """Of your own items, one for each passage, those that the agent may see."""
        return [item for item, passage in zip(items, self.passages, strict=True) if passage.kept]
