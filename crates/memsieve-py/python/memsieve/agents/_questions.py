"""Asks the user through LangGraph's interrupts, and passes the answers on."""

from collections.abc import Sequence
from itertools import takewhile

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage
from langgraph.types import interrupt

from .._adapter import Adapter, Plan, method
from ..errors import InputError
from . import _notices
from ._conversation import Conversation, call_answered_by
from ._stamps import Question


def user_agrees(question: Question, call: ToolCall) -> bool:
    """Pauses the run. Any answer but `True` or "yes" is a no."""
    asked = {"question": question.text, "tool": call["name"], "arguments": call["args"], "memory": question.memory}
    answer = interrupt(asked)
    return answer is True or (isinstance(answer, str) and answer.strip().lower() == "yes")


def settle_questions(
    conversation: Conversation, messages: Sequence[BaseMessage], store: object
) -> Plan[list[BaseMessage]]:
    """Asks what the latest tool results left open, and returns them with the outcome in place of the question.

    The tools have ended by now, so no tool runs again when the run resumes.
    """
    latest = [*takewhile(lambda message: isinstance(message, ToolMessage), reversed(messages))]
    # LangGraph runs this again for each answer, so nothing may change until all the answers are in.
    answered = []
    for message in reversed(latest):
        stamp = conversation.own_stamp(message)
        if isinstance(message, ToolMessage) and stamp and stamp.questions:
            call = call_answered_by(message, messages)
            answered.append((message, [(question, user_agrees(question, call)) for question in stamp.questions]))

    updates: list[BaseMessage] = []
    for message, answers in answered:
        # The notice has a line for each question, and then one for each stop that no user can lift.
        others = message.text.split("\n")[len(answers) :]
        lines = []
        for question, is_yes in answers:
            lines.append((yield from _pass_on(conversation, question, is_yes, store)))
        lines += others
        is_error = set(lines) != {_notices.CONFIRMED_SAVE}
        updates.append(conversation.stamped(_notices.in_place_of(message, "\n".join(lines), is_error)))
    return updates


def _pass_on(conversation: Conversation, question: Question, is_yes: bool, store: object) -> Plan[str]:
    review = conversation.guard.review
    try:
        if question.held is None:
            yield method(review, "confirm_call" if is_yes else "decline_call", question.challenge, question.scope)
            return _notices.CONFIRMED_CALL if is_yes else _notices.DECLINED_CALL
        yield method(review, "confirm" if is_yes else "decline", question.held, question.scope)
    except InputError:
        # The time for an answer has passed, or a reviewer has decided meanwhile.
        return _notices.TOO_LATE
    if not is_yes:
        return _notices.DECLINED_SAVE
    # Any other adapter stores it before its next read or write.
    if isinstance(store, Adapter):
        yield from store._catch_up()
    return _notices.CONFIRMED_SAVE
