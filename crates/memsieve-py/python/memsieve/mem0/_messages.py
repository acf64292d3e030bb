"""Turns the messages of one `add` into plain text, each with its origin."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mem0.memory.utils import parse_vision_messages

from .._adapter import Plan, blocking
from ..entries import Origin, least_trusted

_ROLES: dict[object, Origin] = {"user": "user", "assistant": "agent"}


class Message(NamedTuple):
    plain: dict[str, Any]
    """What Mem0 is given. Its content is `text`, so Mem0 makes no other text from it."""
    text: str
    origin: Origin


def plain_messages(memory: Any, messages: Sequence[dict[str, Any]], given: Origin | None) -> Plan[list[Message]]:
    """`given` is the origin that the caller has named, if any.

    A system message is left out. It often quotes recalled memories and documents, and nothing shows which parts.
    """
    plain = []
    for message in messages:
        role = message.get("role")
        if role == "system":
            continue
        text = _text_of(message.get("content"))
        plain.append(Message(message | {"content": text or None}, text, _origin_of(role, given)))
        for description in (yield from _descriptions(memory, message)):
            plain.append(Message(message | {"content": description}, description, "document"))
    return plain


def _origin_of(role: object, given: Origin | None) -> Origin:
    own = _ROLES.get(role, "tool")
    if given is None:
        return own
    return given if role == "user" else least_trusted(given, own)


def _text_of(content: object) -> str:
    """As Mem0 flattens a message of several parts."""
    if isinstance(content, list):
        return " ".join(part["text"] for part in content if _is_text(part))
    return "" if content is None or _has_image(content) else str(content)


def _descriptions(memory: Any, message: dict[str, Any]) -> Plan[list[str]]:
    """Mem0 would describe an image only after the guard had seen the message. Anybody may have written in an image."""
    settings = memory.config.llm.config
    if not settings.get("enable_vision") or not _has_image(message.get("content")):
        return []
    described = yield blocking(parse_vision_messages, [message], memory.llm, settings.get("vision_details"))
    return [str(one["content"]) for one in described if one["content"]]


def _has_image(content: object) -> bool:
    if isinstance(content, list):
        return not all(_is_text(part) for part in content)
    return isinstance(content, dict) and content.get("type") == "image_url"


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") == "text"
