"""What the framework adapters share."""

from .access import SEAL_KEY, Access, CannotFetchError, Listing, comes_from, everything, stored_seal, uuid_spelling
from .adoption import OnProgress
from .base import Adapter, content_id, replaced
from .labels import current_labels, labels
from .owners import own_rows, refuse_anothers
from .plan import Plan, Step, arun, blocking, method, run
from .reads import Found, Read, log_id, search_query
from .records import unpacked
from .stopped import OnStop, Stopped, WriteStopped, WriteStoppedWarning

__all__ = [
    "SEAL_KEY",
    "Access",
    "Adapter",
    "CannotFetchError",
    "Found",
    "Listing",
    "OnProgress",
    "OnStop",
    "Plan",
    "Read",
    "Step",
    "Stopped",
    "WriteStopped",
    "WriteStoppedWarning",
    "arun",
    "blocking",
    "comes_from",
    "content_id",
    "current_labels",
    "everything",
    "labels",
    "log_id",
    "method",
    "own_rows",
    "refuse_anothers",
    "replaced",
    "run",
    "search_query",
    "stored_seal",
    "unpacked",
    "uuid_spelling",
]
