"""What the middleware notes on a message. It is checkpointed with the message, and no model is shown it."""

from typing import TypeVar

import msgspec
from langchain_core.messages import BaseMessage
from msgspec import Struct

from .._adapter import content_id

_KEY = "memsieve"
_M = TypeVar("_M", bound=BaseMessage)


class Question(Struct, frozen=True):
    """A challenge that waits for its user."""

    text: str
    scope: str | None
    held: str | None = None
    """It is set for a save."""
    challenge: str | None = None
    """It is set for a call or a deletion."""
    memory: str | None = None
    """The text that would be saved or deleted."""


class Stamp(Struct, frozen=True, omit_defaults=True):
    """Says that a conversation has observed a message."""

    conversation: str
    scope: str
    digest: str
    """It tells when the message has been edited since."""
    prompt: str | None = None
    """On a model's message, the digest of the system prompt that it answered."""
    source: str | None = None
    """On a tool's message, its source. A tool may add a message of any role."""
    questions: list[Question] = []


def digest_of(message: BaseMessage) -> str:
    return content_id(message.content, [call["args"] for call in getattr(message, "tool_calls", ())])


def stamp_of(message: BaseMessage) -> Stamp | None:
    try:
        return msgspec.convert(message.response_metadata.get(_KEY), Stamp)
    except msgspec.ValidationError:
        return None


def with_stamp(message: _M, stamp: Stamp) -> _M:
    metadata = message.response_metadata | {_KEY: msgspec.to_builtins(stamp)}
    return message.model_copy(update={"response_metadata": metadata})
