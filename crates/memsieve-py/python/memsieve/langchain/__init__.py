"""A guard in front of a LangChain vector store, and a compressor for any retriever."""

from ._compressor import GuardCompressor
from ._parents import GuardedParents
from ._vector_store import GuardedVectorStore

__all__ = ["GuardCompressor", "GuardedParents", "GuardedVectorStore"]
