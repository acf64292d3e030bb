"""The answers to a write, a call and a read, with their reasons."""

from collections.abc import Iterable
from typing import Any, Literal, Self, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from .entries import Origin
from .prompt import render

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

    def about_value(self, value: str, source: str | None = None) -> Self:
        """A copy that names the value of a call which it is about, and the source that supplied that.

        Once the user has confirmed the value, the host drops findings about it in their scope, until that source is
        revoked. Give the value as `memsieve.detector.canonical` returns it.
        """
        return replace(self, details=self.details | {"value": value, "source": source})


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


class Attribution(Struct, frozen=True, repr_omit_defaults=True):
    """The text that an agent's note was made from."""

    origin: Origin
    reason: str
    """Why the host came to this, in words. It quotes nothing."""
    source: str | None = None
    other_sources: list[str] = field(default_factory=list)
    """The sources of other untrusted texts that gave something to the note."""
    sentence: str | None = None
    """The sentence that the note came from."""
    is_from_stopped: bool = False
    """Whether any of these texts was stopped when it was observed."""


class Verdict(Struct, frozen=True, repr_omit_defaults=True):
    """The decision on one entry or call."""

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
    origin: Origin = "document"
    """The origin that the entry is trusted as."""
    source: str | None = None
    """The source that it is trusted as. For a call, that is its tool."""
    attribution: Attribution | None = None
    """For an agent's write in a conversation, the text that it was made from."""
    challenge: str | None = None
    """For a challenged call, the id to give `review.confirm_call` or `decline_call`."""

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
    origin: Origin = "document"
    """The origin that it is trusted as. A passage with no good seal is outside, whatever its label."""
    source: str | None = None
    """Its sealed source, or else the one that it was given with."""


class Filtered(Struct, frozen=True):
    """The decision on each passage of a retrieval, in its order."""

    passages: list[PassageVerdict]
    errors: list[Failure]
    sat_out: list[Absence] = field(default_factory=list)

    def keep(self, items: Iterable[_T]) -> list[_T]:
        """Of your own items, one for each passage, those that the agent may see."""
        return [item for item, passage in zip(items, self.passages, strict=True) if passage.kept]

    def render(self, texts: Iterable[str]) -> str:
        """The kept passages as lines for a prompt, each quoted and with its origin. Give one text for each passage."""
        pairs = zip(texts, self.passages, strict=True)
        return render((text, passage.origin, passage.source) for text, passage in pairs if passage.kept)
