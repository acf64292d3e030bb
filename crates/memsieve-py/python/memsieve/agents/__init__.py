"""A guard in the loop of a LangChain agent or a LangGraph graph."""

from ..langgraph import GuardedStore
from ._middleware import GuardMiddleware

__all__ = ["GuardMiddleware", "GuardedStore"]
