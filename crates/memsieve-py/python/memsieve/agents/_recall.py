"""Tells whether a memory tool's result says anything that its reads did not.

A read has observed its memories already, each with its own origin. Observing them again as a tool's result would
make the conversation look as if it had read outside text.
"""

import re

from langchain_core.messages import BaseMessage

from .._adapter.activity import Activity
from ._content import parts_of, readable

_UUID = r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
_TIME = r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-][\d:]+)?"
_SCORE = r"-?\d(\.\d+(e-\d+)?)?"
_RECEIPT = rf"(created|updated|Deleted) memory {_UUID}"
_BOOKKEEPING = re.compile(rf"|null|\[\]|{_UUID}|{_TIME}|{_SCORE}|{_RECEIPT}")
# These are the fields of a LangGraph item, and the keys under which a value has its text.
_FIELD = re.compile(r"-( |$)|(namespace|key|value|created_at|updated_at|score|text|content|memory|data):( |$)")
# Nobody screens a key, so only one that is too short to say much passes unobserved.
_PLACE = re.compile(r"[\w.@-]{1,40}")


def is_only_from_memory(result: BaseMessage, activity: Activity) -> bool:
    if not activity.has_used_memory:
        return False
    known = {_bare(line) for text in activity.recalled for line in text.splitlines()}
    known.update(place for place in activity.places if _PLACE.fullmatch(place))
    lines = (_bare(line) for part in parts_of(result, "tool") for line in readable(part.text).splitlines())
    return all(line in known or _BOOKKEEPING.fullmatch(line) for line in lines)


def _bare(line: str) -> str:
    line = line.strip()
    while field := _FIELD.match(line):
        line = line[field.end() :].strip()
    return line
