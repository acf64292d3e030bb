"""The texts that a message puts before the model, and who wrote each."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from .._adapter.values import text_of
from ..entries import Origin, least_trusted
from ..errors import InputError

_MEDIA = ("image", "audio", "video", "file")
# These are how LangChain and LangMem begin a summary. LangMem marks its own in no other way.
_SUMMARY_OPENINGS = ("Here is a summary of the conversation to date:", "Summary of the conversation so far:")


class Part(NamedTuple):
    text: str
    origin: Origin


def readable(value: object) -> str:
    """A value that is nested too deeply to decode must not end the run, so it is taken as it is."""
    try:
        return text_of(value)
    except InputError:
        return str(value)


def is_summary(message: BaseMessage) -> bool:
    """A model wrote such a message, though it has the role of the user or the system."""
    if not isinstance(message, HumanMessage | SystemMessage):
        return False
    return "lc_source" in message.additional_kwargs or message.text.startswith(_SUMMARY_OPENINGS)


def origin_by_role(message: BaseMessage) -> Origin:
    if isinstance(message, AIMessage) or is_summary(message):
        return "agent"
    if isinstance(message, SystemMessage):
        return "operator"
    return "user" if isinstance(message, HumanMessage) else "tool"


def parts_of(message: BaseMessage, origin: Origin) -> list[Part]:
    """`origin` is that of the message's own words. What is attached to them is outside, whoever attached it."""
    blocks: list[Mapping[str, Any]] = [*message.content_blocks]
    # The model reads the text blocks as one, so a sentence may be split between them.
    words = "".join(block["text"] for block in blocks if block["type"] == "text")
    parts = [Part(words, origin)]
    others = [block for block in blocks if block["type"] != "text"]
    if isinstance(message, AIMessage):
        parts += [Part(readable(call["args"]), origin) for call in message.tool_calls if call["args"]]
        parts += _results_of_the_providers_tools(others)
    else:
        parts += [Part(_text_of_attachment(block), least_trusted(origin, "document")) for block in others]
    return [part for part in parts if part.text.strip()]


def _results_of_the_providers_tools(blocks: list[Mapping[str, Any]]) -> Iterator[Part]:
    """A provider runs its own web search, and puts the result into the model's message."""
    for block in blocks:
        content = block["value"] if block["type"] == "non_standard" else block
        if str(content.get("type")).endswith("result"):
            yield Part(readable(content), "tool")


def _text_of_attachment(block: Mapping[str, Any]) -> str:
    if block["type"] == "text-plain" and block.get("text"):
        return str(block["text"])
    if block["type"] in (*_MEDIA, "text-plain"):
        # memsieve cannot read it. The conversation must still know that the model has seen something from outside.
        return f"An attached {block['type']}."
    return readable(block["value"] if block["type"] == "non_standard" else block)
