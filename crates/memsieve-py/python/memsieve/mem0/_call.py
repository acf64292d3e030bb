"""What a guarded method of Mem0's tells the proxies below it, and hears from them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from .._adapter import Stopped
from ..entries import Entry, Origin, Vector
from ..errors import MemsieveError

IDENTITY = ("user_id", "agent_id", "run_id")


def identity_of(fields: Mapping[str, Any] | None) -> dict[str, str]:
    """The ids among some arguments, filters or payload, trimmed as Mem0 trims them."""
    given = {key: (fields or {}).get(key) for key in IDENTITY}
    return {key: str(value).strip() for key, value in given.items() if value and not isinstance(value, dict | list)}


def scope_of(fields: Mapping[str, Any] | None) -> str | None:
    """`user:ID`, or with no user `agent:ID` or `run:ID`. The prefix keeps a user from naming an agent's scope."""
    return next((f"{key.removesuffix('_id')}:{value}" for key, value in identity_of(fields).items()), None)


def is_within(payload: Mapping[str, Any] | None, scope: str | None) -> bool:
    """Whether a call that is labelled with this scope may name the row by its id. Only Mem0's own scopes bind it."""
    kind, colon, id = (scope or "").partition(":")
    if not colon or f"{kind}_id" not in IDENTITY:
        return True
    return identity_of(payload).get(f"{kind}_id") == id


@dataclass
class Call:
    sees_all: bool = False
    """Set while deleting and updating, which must find poison too."""
    is_ranking: bool = False
    """Set while searching, when the store gives many candidates that the model never sees."""
    filters_candidates: bool = True
    """Whether what the store gives is filtered at once. Otherwise the ranked few are."""
    origin: Origin | None = None
    """The origin of the facts that are extracted, before they are attributed."""
    seals: dict[str, str] = field(default_factory=dict)
    """The seals of the messages that may be stored word for word, by their text."""
    replayable: set[str] = field(default_factory=set)
    """The texts of the messages that later prompts may be shown."""
    has_untrusted: bool = False
    """Whether an assistant's message may repeat text that is outside or was stopped."""
    stopped: dict[str | None, Stopped] = field(default_factory=dict)
    """The facts that did not pass, by their id in the queue."""
    undeleted: list[Stopped] = field(default_factory=list)
    failure: MemsieveError | None = None
    message_ids: dict[str, str] = field(default_factory=dict)
    """The ids under which the messages were screened, by their text, if facts are drawn from them."""
    deleted: list[Entry] = field(default_factory=list)
    """What is yet to be forgotten. One transaction does that for the whole call."""
    rows: dict[str, Any] = field(default_factory=dict)
    """The candidates of a search as the store gave them, by id."""
    query_vector: Vector | None = None


# `AsyncMemory` reaches its store through `asyncio.to_thread`, which carries this along.
_current: ContextVar[Call | None] = ContextVar("memsieve_mem0_call", default=None)


def current_call() -> Call:
    return _current.get() or Call()


@contextmanager
def during(call: Call) -> Iterator[Call]:
    token = _current.set(call)
    try:
        yield call
    finally:
        _current.reset(token)
