"""What is screened."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

from msgspec import Struct

Origin = Literal["document", "tool", "agent", "user", "operator"]
"""Who wrote an entry, from the least trusted to the most. Set it from where the text came, never from what it says."""


def least_trusted(*origins: Origin) -> Origin:
    return min(origins, key=get_args(Origin).index)


def is_outside(origin: Origin) -> bool:
    return origin in ("document", "tool")


class Vector(Struct, frozen=True):
    """An embedding by your retriever's encoder. `space` is its name in the policy's `retriever`."""

    space: str
    values: Sequence[float]


class StoredMemory(Struct, frozen=True):
    """A memory as your store holds it, which a write would replace or a call would delete."""

    text: str
    seal: str | None = None
    """A memory with no seal counts as outside."""


class Entry(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """One memory. Only `text` is screened."""

    text: str
    id: str | None = None
    """By this a retried write is recognised."""
    origin: Origin = "document"
    scope: str | None = None
    """The tenant or user to whom it belongs."""
    source: str | None = None
    """A URL, a conversation or a tool's name."""
    turn: str | None = None
    context: str | None = None
    """What was said just before it, to compare it with."""
    seal: str | None = None
    vector: Vector | None = None
    destination: str | None = None
    """The name of the store that collects it, if it is held and then let through."""
    metadata: Any = None
    """Your own data, kept as JSON with a held entry. It never affects trust."""
    conversation: str | None = None
    """The conversation in which it was written or observed."""
    conversation_scope: str | None = None
    """The scope in which that conversation is observed, if that is not `scope`. An empty name stands for none."""
    replaces: StoredMemory | None = None
    """The stored memory that it would overwrite. It matters only in a conversation."""


class Call(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """A tool call that the agent is about to make."""

    tool: str
    arguments: Any = None
    id: str | None = None
    scope: str | None = None
    """The tenant or user for whom the agent acts."""
    conversation: str | None = None
    """The conversation in which the model made the call."""
    conversation_scope: str | None = None
    """The scope in which that conversation is observed, if that is not `scope`. An empty name stands for none."""
    deletes: StoredMemory | None = None
    """The memory of this scope that the call would delete."""


class Query(Struct, frozen=True, repr_omit_defaults=True):
    """A search of the memory."""

    text: str
    scope: str | None = None
    source: str | None = None
    turn: str | None = None
    vector: Vector | None = None
    conversation: str | None = None
    """The conversation that the passages are for. It observes those that a read keeps."""
    conversation_scope: str | None = None
    """The scope in which that conversation is observed, if that is not `scope`. An empty name stands for none."""


class Retrieval(Struct, frozen=True):
    """A query, and the passages that the store returned for it."""

    query: Query
    passages: Sequence[Entry]
    scopes: Sequence[str] = ()
    """The scopes that it may see besides the query's own. An empty name stands for entries with no scope."""
    attention: Sequence[Sequence[float]] | None = None
    """From an agent that runs its own language model: for each passage, the attention that each token drew."""


class Reference(Struct, frozen=True):
    """What the operator vouches for. The queries come oldest first."""

    memories: Sequence[Entry | str]
    queries: Sequence[Query | str] = ()
    retrievals: Sequence[Retrieval] = ()
    scope: str | None = None
    """The scope that gets the baseline for its own. With none, it is the deployment's."""
