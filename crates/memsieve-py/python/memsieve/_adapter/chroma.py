"""Lists a store that has Chroma's `get`, as LangChain's `PGVectorStore` has too."""

from collections.abc import Callable

from .access import OVERLAPPING_PAGES, Listing
from .plan import Plan, Step


def list_ids(get: Callable[..., Step]) -> Plan[Listing]:
    keys: list[str] = []
    # Only an empty page shows the end, since the store may have cut a reply at a limit of its own.
    while page := (yield get(include=[], offset=len(keys)))["ids"]:
        keys += page
        if len(set(keys)) < len(keys):
            return Listing(keys, OVERLAPPING_PAGES)
    return Listing(keys)
