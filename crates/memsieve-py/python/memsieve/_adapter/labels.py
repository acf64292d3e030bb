"""Lets the caller say where text came from, through frameworks that have no argument for that."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, get_args

from ..entries import Origin
from ..errors import InputError


class Labels(NamedTuple):
    origin: Origin | None = None
    scope: str | None = None
    source: str | None = None
    turn: str | None = None
    conversation: str | None = None
    conversation_scope: str | None = None


_NONE = Labels()
_current = ContextVar("memsieve_labels", default=_NONE)


def current_labels() -> Labels:
    return _current.get()


def check_origin(origin: Origin | None) -> None:
    if origin is not None and origin not in get_args(Origin):
        raise InputError(f"unknown origin `{origin}`: use operator, user, agent, tool or document")


@contextmanager
def labels(
    *,
    origin: Origin | None = None,
    scope: str | None = None,
    source: str | None = None,
    turn: str | None = None,
    conversation: str | None = None,
    conversation_scope: str | None = None,
) -> Iterator[None]:
    """Labels what this thread or task writes and searches for through any adapter, within the `with` block.

    Those that you leave out stay as they were. Mem0 and LangGraph have scopes of their own, and store nothing under
    `scope`. A `conversation` is looked for in `conversation_scope`, or else in `scope`, or else in the scope of each
    write or search. That must be the scope in which you observe it.
    """
    check_origin(origin)
    outer = _current.get()
    scope = scope or outer.scope
    if conversation_scope is None:
        # An inner block that only changes the scope stays in the same conversation.
        conversation_scope = scope if conversation else outer.conversation_scope
    inner = Labels(
        origin or outer.origin,
        scope,
        source or outer.source,
        turn or outer.turn,
        conversation or outer.conversation,
        conversation_scope,
    )
    token = _current.set(inner)
    try:
        yield
    finally:
        _current.reset(token)
