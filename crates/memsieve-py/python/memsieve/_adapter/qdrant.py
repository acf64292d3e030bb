"""What LangChain's and LlamaIndex's adapters ask of a Qdrant client."""

from collections.abc import Callable, Sequence
from typing import Any

from .access import Listing
from .plan import Plan, Step

_PAGE = 5000


def point_ids(keys: Sequence[str]) -> list[str | int]:
    """A point's id is a UUID or a number of 64 bits, which has at most 20 digits."""
    return [int(key) if key.isdecimal() and len(key) <= 20 else key for key in keys]


def list_points(ask: Callable[..., Step]) -> Plan[Listing]:
    """`ask` calls the client's method of a name, for the store's collection."""
    keys: list[str] = []
    offset = None
    while True:
        points, offset = yield ask("scroll", limit=_PAGE, offset=offset, with_payload=False)
        keys += [str(point.id) for point in points]
        if offset is None:
            return Listing(keys)


def set_payloads(ask: Callable[..., Step], payloads: dict[str, dict[str, Any]]) -> Step:
    """Sets some fields of each point, in one request. Its vectors and its other fields stay."""
    from qdrant_client.models import SetPayload, SetPayloadOperation

    changes = [SetPayload(payload=payload, points=[*point_ids([key])]) for key, payload in payloads.items()]
    return ask("batch_update_points", update_operations=[SetPayloadOperation(set_payload=one) for one in changes])
