"""A guard inside a Mem0 `Memory` or `AsyncMemory`."""

from ._guard import MemoryGuard

__all__ = ["MemoryGuard"]
