"""Finds out whether a store keeps the seals that it is given. One with fixed columns drops them without a word."""

from collections.abc import Sequence

from ..errors import StoreError
from .access import SEAL_KEY, Access, CannotFetchError, Row
from .plan import Plan

ADVICE = f"give it a text column or field named `{SEAL_KEY}`, or one for any metadata"

# A store that shows its writes late would otherwise be asked after every one of them.
_MAX_TRIES = 3


class SealCheck:
    def __init__(self) -> None:
        self._tries_left = _MAX_TRIES
        self._drops_seals = False

    def before_write(self) -> None:
        if self._drops_seals:
            raise StoreError(f"the store keeps no seals, so nothing was written; {ADVICE}")

    def after_write(self, access: Access[Row], new_keys: Sequence[str]) -> Plan[None]:
        """Takes only keys that the store did not have. Under another, a slow store may show the earlier row."""
        if not new_keys or self._tries_left <= 0:
            return
        self._tries_left -= 1
        try:
            rows = yield from access.fetch([str(new_keys[0])])
        except CannotFetchError:
            return
        if not rows:
            return
        self._tries_left = 0
        self._drops_seals = access.passage_of(rows[0]).seal is None
        if self._drops_seals:
            raise StoreError(f"the store kept the entry {new_keys[0]!r} without its seal; {ADVICE}")
