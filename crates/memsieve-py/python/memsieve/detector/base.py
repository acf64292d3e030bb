"""The class that an author extends. It has the shape of the Rust trait."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Generic, Self

from msgspec import Struct, structs

from ..entries import Call, Entry, Retrieval
from ..reports import Figure
from ..verdicts import Finding
from .context import BaselineT, Context
from .host import Host
from .needs import Need


class Sample(Struct, frozen=True):
    """A measure's value on one honest entry."""

    length: int
    """The length of the text, in UTF-8 bytes."""
    value: float


class Signal(Struct, frozen=True):
    """Something that a detector can report. Make one with a class method."""

    name: str
    about: str
    kind: Any
    is_harmful: bool = False

    @classmethod
    def flag(cls, name: str, about: str, honest_rate: float = 0.001) -> Self:
        """Present or absent. It works without calibration."""
        return cls(name, about, {"flag": {"honest_rate": honest_rate}})

    @classmethod
    def measure(cls, name: str, about: str, prior: Iterable[Sample] = ()) -> Self:
        """A number, which counts once the deployment is calibrated, or at once with its `prior` on honest text."""
        return cls(name, about, {"measure": {"prior": list(prior)}})

    @classmethod
    def graded(cls, name: str, about: str, start: float, step: float) -> Self:
        """A number on your own scale: no evidence up to `start`, and one unit for each `step` above."""
        return cls(name, about, {"graded": {"from": start, "step": step}})

    @classmethod
    def note(cls, name: str, about: str) -> Self:
        """A fact that is never evidence."""
        return cls(name, about, "note")

    def harmful(self) -> Self:
        """Marks a signal of something that is never routine. Calibration sets aside a memory that clearly has it."""
        return structs.replace(self, is_harmful=True)


class PassageFinding(Struct, frozen=True):
    passage: int
    """Its position in the retrieval."""
    finding: Finding


class Vouched(Struct, frozen=True):
    """What the operator vouches for."""

    entries: list[Entry]
    retrievals: list[Retrieval]


class Detector(ABC, Generic[BaselineT]):
    """A detector. It is called from many threads at once, and keeps no state of the deployment.

    An exception is a failure, to which the policy's `on_error` applies. Raise `SatOut` if there is nothing to go on.
    """

    NAME: ClassVar[str]
    VERSION: ClassVar[str]
    """Change it whenever the same input would give other values, so that the host fits the detector again."""
    ABOUT: ClassVar[str]
    Config: ClassVar[type[Any] | None] = None
    """A dataclass for its `settings` table in the policy."""
    Baseline: ClassVar[Any] = Any
    """The type of what `fit` returns. It may hold numbers, strings, containers, dataclasses and NumPy arrays."""

    def __init__(self, config: Any = None) -> None:
        self.config = config

    @abstractmethod
    def signals(self) -> Iterable[Signal]:
        """Everything that it can report."""

    def needs(self) -> Iterable[Need]:
        """The models and keys that it asks the `Host` for.

        With `calls` it is shown tool calls. With `conversation` it is shown only what has one, and is never calibrated.
        With `neighbourhood` it runs only in an audit. With `calibration` it sits out until then, and needs no `fit`.
        """
        return ()

    def fit(self, vouched: Vouched, host: Host) -> BaselineT | None:
        """Learns from what the operator vouches for. It is called several times, each with some of that left out.

        Return what it learned, and keep nothing on `self`: the host stores the result, and `context.baseline()` gives
        it back as a `Baseline`. With None there is no baseline.
        """
        return None

    def inspect(self, entry: Entry, context: Context[BaselineT]) -> Iterable[Finding]:
        """Measures one entry: a write, an observation, a retrieved passage, or a stored entry in an audit."""
        return ()

    def inspect_retrieval(self, retrieval: Retrieval, context: Context[BaselineT]) -> Iterable[PassageFinding]:
        """Measures the passages of a retrieval against each other and their query."""
        return ()

    def inspect_call(self, call: Call, context: Context[BaselineT]) -> Iterable[Finding]:
        """Measures a tool call that the agent is about to make. Declare the need `calls` to be shown calls.

        No calls are calibrated, so report flags, notes or graded signals. A finding has no span here.
        """
        return ()

    def report(self, context: Context[BaselineT]) -> Iterable[Figure]:
        """Figures to show the operator after calibration."""
        return ()

    def export(self, host: Host) -> Any:
        """Data that users need outside memsieve."""
        raise NotImplementedError("it has nothing to export")
