"""What calibration and adoption tell the operator."""

from msgspec import Struct, field

from .verdicts import Action, Verdict


class Figure(Struct, frozen=True):
    """A number that a detector shows after calibration."""

    name: str
    value: float
    about: str


class Rung(Struct, frozen=True):
    action: Action
    score: float
    budget: float | None
    promise: float | None
    """The share of false alarms that holds without any assumption. With few memories it is above the budget."""


class DetectorReport(Struct, frozen=True):
    name: str
    sat_out: str | None
    figures: list[Figure]


class SetAside(Struct, frozen=True):
    """A memory or passage that calibration did not learn from, since it is harmful."""

    id: str
    finding: str
    reason: str


class Calibration(Struct, frozen=True):
    entries: int
    queries: int
    retrievals: int
    rungs: list[Rung]
    drop: Rung | None
    set_aside: list[SetAside]
    would_stop: list[str]
    """The ids of the memories that the policy would stop as new writes."""
    detectors: list[DetectorReport]


class ChangedDetector(Struct, frozen=True):
    """A detector that is new or changed since a baseline was made."""

    detector: str
    cause: str
    why_uncalibrated: str | None
    """Why it runs uncalibrated. It is None if it was fitted again from the baseline's memories."""


class Adoption(Struct, frozen=True):
    calibration: Calibration | None
    """None if the baseline was left as it was, as when there are fewer than ten memories."""
    seals: list[str | None]
    """For each memory, the seal to store with it, unless it keeps the one that it has."""
    stopped: list[Verdict]
    """The verdicts of those that are now held for review. Their seals make reads drop them."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The ids of the memories that an adapter could not screen or seal, each with the reason."""
    doubt: str | None = None
    """Why an adapter cannot know that it saw all of its store's memories."""

    @property
    def is_complete(self) -> bool:
        """Whether every memory in the store has a seal now."""
        return self.doubt is None and not self.skipped

    def __str__(self) -> str:
        sealed = sum(seal is not None for seal in self.seals) - len(self.stopped)
        parts = [f"of {len(self.seals)} memories, sealed {sealed} and held {len(self.stopped)}"]
        parts.append(f"calibrated on {self.calibration.entries}" if self.calibration else "did not calibrate")
        if self.skipped:
            id, reason = next(iter(self.skipped.items()))
            parts.append(f"skipped {len(self.skipped)}, such as {id!r}: {reason}")
        if self.doubt:
            parts.append(f"the store may hold more, since {self.doubt}")
        return "; ".join(parts)
