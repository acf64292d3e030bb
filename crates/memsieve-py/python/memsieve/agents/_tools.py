"""The way of one tool call: its check, its run, and what the model is told of it."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage, convert_to_messages
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from .._adapter import Plan, Step, Stopped, WriteStopped, method
from .._adapter.activity import Activity, recording
from ..entries import Call
from ..errors import InputError
from ..verdicts import Verdict
from . import _notices
from ._conversation import Conversation, source_of
from ._questions import user_agrees
from ._recall import is_only_from_memory
from ._stamps import Question


@dataclasses.dataclass(frozen=True)
class ToolUse:
    conversation: Conversation
    call: ToolCall
    execute: Step
    history: Sequence[BaseMessage]

    def check_and_run(self, may_interrupt: bool) -> Plan[Any]:
        """Without `may_interrupt`, a question is left on the tool's message, to be asked before the model sees that."""
        review = self.conversation.guard.review
        scope = self.conversation.scope
        call = Call(self.call["name"], self.call["args"], scope=scope, conversation=self.conversation.name)
        try:
            verdict: Verdict = yield method(self.conversation.guard, "act", call)
        except InputError:
            return self._notice([_notices.UNCHECKED_CALL])
        if verdict.is_admitted:
            return (yield from self.run())
        if verdict.question is None:
            return self._notice([_notices.of_stopped_call(verdict)])

        question = Question(verdict.question, scope, challenge=verdict.challenge)
        if not may_interrupt:
            return self._notice([_notices.of_stopped_call(verdict)], [question])
        if not user_agrees(question, self.call):
            yield method(review, "decline_call", verdict.challenge, scope)
            return self._notice([_notices.DECLINED_CALL])
        result = yield from self.run()
        # This comes last, since LangGraph matches answers by their order. If the tool interrupts too, the question
        # must come up again on that resume, or the tool would get this yes for its own answer.
        with suppress(InputError):
            yield method(review, "confirm_call", verdict.challenge, scope)
        return result

    def run(self) -> Plan[Any]:
        with self.conversation.labels(), recording() as activity:
            try:
                result = yield self.execute
            except WriteStopped as error:
                return self._notice_of_stops(activity.stopped or error.stopped)
            except Exception as error:
                # The tool may have raised an exception of its own for the stop.
                if isinstance(error, GraphBubbleUp) or not activity.stopped:
                    raise
        if activity.stopped:
            # The tool says that all is well if it caught the exception, or if its store has `on_stop`.
            return self._notice_of_stops(activity.stopped)
        return (yield from self._screen(result, activity))

    def _screen(self, result: Any, activity: Activity) -> Plan[Any]:
        """A tool gives a message, a command that may have messages, or a list of those."""
        if isinstance(result, BaseMessage):
            return (yield from self._screen_message(result, activity))
        if isinstance(result, list):
            screened = []
            for item in result:
                screened.append((yield from self._screen(item, activity)))
            return screened
        if isinstance(result, Command) and isinstance(result.update, dict) and "messages" in result.update:
            given = result.update["messages"]
            messages = convert_to_messages(given if isinstance(given, list) else [given])
            messages = yield from self._screen(messages, activity)
            return dataclasses.replace(result, update=result.update | {"messages": messages})
        return result

    def _screen_message(self, message: BaseMessage, activity: Activity) -> Plan[BaseMessage]:
        # A tool that hands over to another agent passes the history along.
        if message in self.history or message.type == "remove":
            return message
        source = source_of(self.call)
        if is_only_from_memory(message, activity):
            return self.conversation.stamped(message, source=source)
        # Any message that a tool adds is the tool's word, whatever its role.
        return (yield from self.conversation.observe_result(message, source))

    def _notice_of_stops(self, all_stopped: Sequence[Stopped]) -> ToolMessage:
        # A tool that is retried has the same note stopped again.
        distinct = {(one.entry.scope, one.entry.text, one.is_deletion): one for one in all_stopped}.values()
        challenged = [one for one in distinct if one.verdict.question]
        others = [one for one in distinct if not one.verdict.question]
        lines = [_notices.of_stopped_change(one) for one in challenged + others]
        return self._notice(lines, [_question_of(one) for one in challenged])

    def _notice(self, lines: Sequence[str], questions: Sequence[Question] = ()) -> ToolMessage:
        text = "\n".join(line.replace("\n", " ") for line in lines)
        message = ToolMessage(text, tool_call_id=self.call["id"], name=self.call["name"], status="error")
        return self.conversation.stamped(message, questions)


def _question_of(stopped: Stopped) -> Question:
    entry, verdict = stopped
    return Question(verdict.question or "", entry.scope, verdict.held, verdict.challenge, entry.text)
