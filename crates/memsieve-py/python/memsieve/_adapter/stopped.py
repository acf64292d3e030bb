"""How the caller learns that a write was stopped."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..entries import Entry
from ..errors import MemsieveError
from ..verdicts import Verdict


class Stopped(NamedTuple):
    """A write that is in the held queue and not in the store, or a memory that was not deleted."""

    entry: Entry
    verdict: Verdict

    @property
    def is_deletion(self) -> bool:
        """Nothing holds a deletion. After `review.confirm_call(verdict.challenge, entry.scope)`, delete again."""
        return self.verdict.held is None

    def __str__(self) -> str:
        # Neither text nor score, since frameworks often show an exception to the model.
        # A challenge's reason quotes a memory, which its user may have deleted.
        reason = self.verdict.question or self.verdict.reason or self.verdict.decided_by
        if self.is_deletion:
            return f"{self.verdict.action}, not deleted: {reason!r}"
        return f"{self.verdict.action}, held as {self.verdict.held}: {reason!r}"

    def __repr__(self) -> str:
        # Logs and error trackers show this, and the entry may hold a secret.
        return f"Stopped({self})"


OnStop = Callable[[Stopped], object]


class WriteStopped(MemsieveError):
    """Some of a call's writes or deletions were stopped. The others are done."""

    def __init__(self, stopped: Sequence[Stopped], result: Any = None) -> None:
        super().__init__(stopped, result)
        self.stopped = list(stopped)
        self.result = result
        """What the call would have returned for the others."""

    def __str__(self) -> str:
        others = len(self.stopped) - 1
        return f"memsieve stopped a write ({self.stopped[0]})" + (f", and {others} more" if others else "")

    def __repr__(self) -> str:
        # The result is left out, since it may have the text of the other writes.
        return f"WriteStopped({self.stopped!r})"


class WriteStoppedWarning(UserWarning):
    """A write was stopped, where an exception would have lost the others."""

    def __init__(self, stopped: Stopped) -> None:
        super().__init__(stopped)
        self.stopped = stopped

    def __str__(self) -> str:
        return f"memsieve stopped a write ({self.stopped})"
