"""What the framework adapters share."""

from .base import SEAL_KEY, Adapter, content_id, stored_memory, stored_seal
from .labels import current_labels, labels
from .plan import Plan, Step, arun, blocking, everything, method, run
from .reads import kept, log_id, search_query
from .stopped import OnStop, Stopped, WriteStopped, WriteStoppedWarning

__all__ = [
    "SEAL_KEY",
    "Adapter",
    "OnStop",
    "Plan",
    "Step",
    "Stopped",
    "WriteStopped",
    "WriteStoppedWarning",
    "arun",
    "blocking",
    "content_id",
    "current_labels",
    "everything",
    "kept",
    "labels",
    "log_id",
    "method",
    "run",
    "search_query",
    "stored_memory",
    "stored_seal",
]
