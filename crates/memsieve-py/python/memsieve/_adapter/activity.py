"""Tells the agent middleware what a tool did through the adapters, whatever the tool itself reports."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from .stopped import Stopped


@dataclass
class Activity:
    has_used_memory: bool = False
    recalled: list[str] = field(default_factory=list)
    """The texts that reads gave to the tool. The conversation has observed them."""
    places: list[str] = field(default_factory=list)
    """The keys and namespaces under which those are stored."""
    stopped: list[Stopped] = field(default_factory=list)


_current: ContextVar[Activity | None] = ContextVar("memsieve_activity", default=None)


@contextmanager
def recording() -> Iterator[Activity]:
    activity = Activity()
    token = _current.set(activity)
    try:
        yield activity
    finally:
        _current.reset(token)


def record(*, recalled: Iterable[str] = (), places: Iterable[str] = (), stopped: Iterable[Stopped] = ()) -> None:
    activity = _current.get()
    if activity is not None:
        activity.has_used_memory = True
        activity.recalled.extend(recalled)
        activity.places.extend(places)
        activity.stopped.extend(stopped)
