"""Keeps memsieve's record of one conversation in step with an agent's messages."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from msgspec.structs import replace

from .._adapter import Plan, current_labels, labels, method
from ..entries import Entry, Origin, Query, least_trusted
from ..errors import InputError
from ..guard import Guard
from ..verdicts import Verdict
from ._content import Part, is_summary, origin_by_role, parts_of
from ._notices import WITHHELD, in_place_of
from ._stamps import Question, Stamp, digest_of, stamp_of, with_stamp

ScopeOf = Callable[[RunnableConfig], str]

_M = TypeVar("_M", bound=BaseMessage)
_MAX_SOURCE_CHARS = 500


def has_checkpointer(config: RunnableConfig) -> bool:
    """LangGraph has no public way to tell. If this key goes, nobody is asked, and challenged calls are refused."""
    return bool(config.get("configurable", {}).get("__pregel_checkpointer"))


def source_of(call: ToolCall) -> str:
    """The tool's name comes first, since the model chooses the address and must not pose as another source."""
    url = call["args"].get("url")
    source = f"{call['name']}:{url}" if isinstance(url, str) else call["name"]
    return source[:_MAX_SOURCE_CHARS].encode(errors="replace").decode()


def call_answered_by(result: ToolMessage, messages: Sequence[BaseMessage]) -> ToolCall:
    calls = (call for message in reversed(messages) if isinstance(message, AIMessage) for call in message.tool_calls)
    unknown = ToolCall(name=result.name or "tool", args={}, id=result.tool_call_id)
    return next((call for call in calls if call["id"] == result.tool_call_id), unknown)


@dataclass(frozen=True)
class Conversation:
    guard: Guard
    name: str
    scope: str

    @classmethod
    def of(
        cls, guard: Guard, scope_of: ScopeOf | None, config: RunnableConfig, messages: Sequence[BaseMessage]
    ) -> Self:
        given = current_labels()
        # An agent that another agent's tool has started shares that one's conversation.
        if given.conversation and given.conversation_scope is not None:
            return cls(guard, given.conversation, given.conversation_scope)
        name = given.conversation or _name_of(config, messages)
        scope = scope_of(config) if scope_of else name
        if not isinstance(scope, str) or not scope:
            raise InputError(f"`scope` must give the name of the run's user, not `{scope!r}`")
        return cls(guard, name, scope)

    def labels(self) -> AbstractContextManager[None]:
        """Within this, what goes through an adapter is the model's doing in this conversation."""
        origin = least_trusted(current_labels().origin or "agent", "agent")
        return labels(origin=origin, conversation=self.name, conversation_scope=self.scope)

    def stamped(
        self, message: _M, questions: Sequence[Question] = (), prompt: str | None = None, source: str | None = None
    ) -> _M:
        return with_stamp(message, Stamp(self.name, self.scope, digest_of(message), prompt, source, list(questions)))

    def own_stamp(self, message: BaseMessage) -> Stamp | None:
        stamp = stamp_of(message)
        return stamp if stamp and (stamp.conversation, stamp.scope) == (self.name, self.scope) else None

    def observe_history(self, messages: Sequence[BaseMessage]) -> Plan[dict[int, BaseMessage]]:
        """Observes the messages that are new or edited. It returns what is to stand in their positions."""
        is_under_way = any(self.own_stamp(message) for message in messages)
        updates: dict[int, BaseMessage] = {}
        for position, message in enumerate(messages):
            stamp = stamp_of(message)
            is_from_elsewhere = self.own_stamp(message) is None if stamp else not is_under_way
            if stamp and not is_from_elsewhere and stamp.digest == digest_of(message):
                continue
            if stamp and stamp.source:
                updates[position] = yield from self.observe_result(message, stamp.source, is_from_elsewhere)
            elif isinstance(message, ToolMessage):
                source = source_of(call_answered_by(message, messages[:position]))
                updates[position] = yield from self.observe_result(message, source, is_from_elsewhere)
            elif is_from_elsewhere and is_summary(message):
                # It may restate any page or memory of a history that nobody observed.
                yield from self._observe(parts_of(message, "document"), "summary", may_be_recalled=True)
                updates[position] = self.stamped(message)
            else:
                updates[position] = yield from self.observe_message(message)
        return updates

    def observe_message(self, message: _M, prompt: str | None = None) -> Plan[_M]:
        yield from self._observe(parts_of(message, _origin_of(message)), current_labels().source)
        return self.stamped(message, prompt=prompt)

    def observe_result(self, message: _M, source: str, may_be_recalled: bool = False) -> Plan[_M]:
        """Returns what the model may see in its place."""
        is_admitted = yield from self._observe(parts_of(message, "tool"), source, may_be_recalled)
        return self.stamped(message if is_admitted else in_place_of(message, WITHHELD), source=source)

    def _observe(self, parts: Sequence[Part], source: str | None, may_be_recalled: bool = False) -> Plan[bool]:
        is_admitted = True
        for text, origin in parts:
            entry = Entry(text, origin=origin, scope=self.scope, source=source, conversation=self.name)
            verdict: Verdict = yield method(self.guard, "observe", entry)
            is_admitted &= verdict.is_admitted
            if may_be_recalled and verdict.is_admitted:
                # Nothing shows that it is not an outside memory, so the conversation recalls it as one.
                query = Query("", self.scope, conversation=self.name)
                yield method(self.guard, "filter_each", query, [replace(entry, conversation=None)])
        return is_admitted


def _name_of(config: RunnableConfig, messages: Sequence[BaseMessage]) -> str:
    thread: Any = config.get("configurable", {}).get("thread_id")
    if thread is not None and has_checkpointer(config):
        return f"thread:{thread}"
    # With no checkpointer a thread's id means nothing, and the messages are all that carries over.
    latest = next(filter(None, map(stamp_of, reversed(messages))), None)
    return latest.conversation if latest else f"run:{uuid.uuid4()}"


def _origin_of(message: BaseMessage) -> Origin:
    origin = origin_by_role(message)
    given = current_labels().origin
    # A tool may start an agent with words of the model's, and a program with an e-mail.
    return least_trusted(origin, given) if origin == "user" and given else origin
