"""A chat model that needs no network, for the agent's example and its tests."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.outputs import ChatGeneration, ChatResult

Turn = AIMessage | Callable[[list[BaseMessage]], AIMessage]


def call(tool: str, /, **arguments: Any) -> ToolCall:
    return ToolCall(name=tool, args=arguments, id=uuid.uuid4().hex)


def calls(*tool_calls: ToolCall) -> AIMessage:
    return AIMessage("", tool_calls=list(tool_calls))


class Scripted(BaseChatModel):
    """Takes its `turns` in order, and then says that it is done. A turn may be a function of the prompt."""

    turns: list[Any]
    prompts: list[Any]

    def __init__(self, *turns: Turn) -> None:
        super().__init__(turns=list(turns), prompts=[])  # type: ignore[call-arg]

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **options: Any) -> ChatResult:
        self.prompts.append(messages)
        turn = self.turns.pop(0) if self.turns else AIMessage("Done.")
        message = turn if isinstance(turn, AIMessage) else turn(messages)
        return ChatResult(generations=[ChatGeneration(message=message)])
