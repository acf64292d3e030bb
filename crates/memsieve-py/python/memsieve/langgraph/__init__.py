"""A guard in front of a LangGraph store."""

from ._seals import SEALS
from ._store import GuardedStore

__all__ = ["SEALS", "GuardedStore"]
