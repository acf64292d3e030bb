"""A guard for a LlamaIndex index."""

from ._components import GuardPostprocessor, GuardRetriever, GuardTransform
from ._guard import IndexGuard
from ._vector_store import GuardedVectorStore

__all__ = ["GuardPostprocessor", "GuardRetriever", "GuardTransform", "GuardedVectorStore", "IndexGuard"]
