"""Takes over a store that already holds memories, a batch at a time."""

import logging
import zlib
from collections.abc import Callable, Sequence
from typing import Generic

from msgspec.structs import replace

from ..entries import Entry, Query, Reference
from ..errors import InputError, StoreError
from ..guard import Guard
from ..reports import Adoption, Calibration
from ..verdicts import Verdict
from .access import Access, CannotFetchError, Listing, Row
from .plan import Plan, callback, method
from .seal_check import ADVICE

OnProgress = Callable[[int, int], object]
"""It is told how many memories are done, and how many there are."""

_log = logging.getLogger("memsieve")
_BATCH = 250
# Calibration uses no more than this.
_SAMPLE = 2000


class Adopter(Generic[Row]):
    """One run. It keeps nothing for the next, since the seals in the store show what is done."""

    def __init__(self, guard: Guard, name: str, access: Access[Row], memory_of: Callable[[Row], Plan[Entry]]) -> None:
        self._guard = guard
        self._name = name
        self._access = access
        self._memory_of = memory_of
        self._seals: list[str | None] = []
        self._stopped: list[Verdict] = []
        self._skipped: dict[str, str] = {}
        self._has_stored_a_seal = False

    def adopt(
        self, ids: Sequence[str] | None, queries: Sequence[Query], calibrate: bool, on_progress: OnProgress | None
    ) -> Plan[Adoption]:
        if isinstance(ids, str):
            raise TypeError("expected a list of ids, not one str")
        listing = (yield from self._access.listing()) if ids is None else Listing([str(id) for id in ids])
        keys = list(dict.fromkeys(listing.keys))
        calibration = (yield from self._calibrate(keys, queries)) if calibrate else None
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            yield from self._adopt_batch(batch)
            _log.info("adopted %d of the %d memories of %r", start + len(batch), len(keys), self._name)
            if on_progress:
                yield callback(on_progress, start + len(batch), len(keys))

        adoption = Adoption(calibration, self._seals, self._stopped, self._skipped, listing.doubt)
        if adoption.stopped:
            _log.warning("%d memories of %r are held for review, and left out of reads", len(self._stopped), self._name)
        if not adoption.is_complete:
            _log.warning("the adoption of %r is not complete: %s", self._name, adoption)
        return adoption

    def _calibrate(self, keys: Sequence[str], queries: Sequence[Query]) -> Plan[Calibration | None]:
        # A hash draws the same sample on every run, and from all over the store.
        drawn = set(sorted(keys, key=lambda key: zlib.crc32(key.encode(errors="replace")))[:_SAMPLE])
        readable = yield from self._readable([key for key in keys if key in drawn], {})
        sample = [replace(memory, metadata=None) for _, memory in readable]
        calibration: Calibration | None = yield method(self._guard, "calibrate_on_stored", Reference(sample, queries))
        return calibration

    def _readable(self, keys: Sequence[str], skipped: dict[str, str]) -> Plan[list[tuple[Row, Entry]]]:
        """The rows under these keys, in their order, each with its memory. The other keys are added to `skipped`."""
        try:
            rows = yield from self._access.fetch(keys)
        except CannotFetchError as error:
            raise StoreError(
                f"{error}, so memsieve could not tell whether sealing damages it; nothing was changed"
            ) from error
        copies = self._by_key(rows)
        readable = []
        for key in keys:
            found = copies.get(self._access.spelling_of(key), [])
            if len(found) != 1:
                skipped[key] = f"the store has {len(found)} entries under this id"
                continue
            try:
                readable.append((found[0], (yield from self._memory_of(found[0]))))
            except InputError as error:
                skipped[key] = str(error)
        return readable

    def _adopt_batch(self, keys: Sequence[str]) -> Plan[None]:
        readable = yield from self._readable(keys, self._skipped)
        seals = yield from self._screen(readable)
        self._seals += seals + [None] * (len(keys) - len(readable))

        to_seal = [
            (row, replace(memory, seal=seal)) for (row, memory), seal in zip(readable, seals, strict=True) if seal
        ]
        if to_seal and not self._has_stored_a_seal:
            # One row goes first, so that a store which mishandles it has mishandled no other.
            yield from self._store_seals(to_seal[:1])
            self._has_stored_a_seal = True
            to_seal = to_seal[1:]
        if to_seal:
            yield from self._store_seals(to_seal)

    def _screen(self, readable: Sequence[tuple[Row, Entry]]) -> Plan[list[str | None]]:
        memories = Reference([memory for _, memory in readable])
        try:
            adoption: Adoption = yield method(self._guard, "adopt", memories, calibrate=False)
        except InputError as error:
            # One memory that is past a limit must not leave the others unsealed.
            if len(readable) == 1:
                self._skipped[self._access.key_of(readable[0][0])] = str(error)
                return [None]
            seals: list[str | None] = []
            for one in readable:
                seals += yield from self._screen([one])
            return seals
        self._stopped += adoption.stopped
        return adoption.seals

    def _store_seals(self, to_seal: Sequence[tuple[Row, Entry]]) -> Plan[None]:
        access = self._access
        rows = [row for row, _ in to_seal]
        yield from access.reseal(rows, [memory.seal or "" for _, memory in to_seal])
        copies = self._by_key((yield from access.fetch([access.key_of(row) for row in rows])))
        for row, memory in to_seal:
            key = access.key_of(row)
            stored = [access.passage_of(copy) for copy in copies.get(access.spelling_of(key), [])]
            if len(stored) != 1:
                raise StoreError(f"the store has {len(stored)} entries under the id {key!r} after it was sealed")
            if stored[0].seal != memory.seal:
                raise StoreError(f"the store did not keep the seal of {key!r}; {ADVICE}, and adopt again")
            if stored[0].text != memory.text:
                raise StoreError(f"the text of {key!r} changed while it was sealed; adopt while nothing else writes")

    def _by_key(self, rows: Sequence[Row]) -> dict[str, list[Row]]:
        copies: dict[str, list[Row]] = {}
        for row in rows:
            copies.setdefault(self._access.spelling_of(self._access.key_of(row)), []).append(row)
        return copies
