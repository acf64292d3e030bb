"""What a person does with a state: deciding held entries, looking back, revoking and forgetting."""

import builtins
import os
from collections.abc import Iterable
from datetime import datetime
from types import NoneType
from typing import Any, Literal, Self, cast

from msgspec import Struct

from . import _native, _wire
from ._threads import in_thread
from .entries import Entry
from .past import Admitted, LoggedDecision, Revocation, Selection
from .verdicts import Verdict

HeldStatus = Literal["held", "challenged", "waiting", "cleared", "approved", "released", "discarded"]

_EVERYTHING = Selection()


class HeldEntry(Struct, frozen=True):
    id: str
    status: HeldStatus
    since: datetime
    entry: Entry
    verdict: Verdict

    def __post_init__(self) -> None:
        _wire.count_in_characters(self.verdict.findings, self.entry.text)


class Delivery(Struct, frozen=True):
    """An entry on its way from the held queue to its store."""

    held: str
    key: str
    """The id to store it under, in place of whatever is there."""
    entry: Entry


class Erasure(Struct, frozen=True):
    records: int
    is_in_baseline: bool
    """Whether the deployment's baseline holds parts of the scope's text, until you calibrate again."""


class Review:
    """The held queue, log and revocations of a state. It needs no policy and no model. Each method has an `async` twin."""

    def __init__(self, state: str | os.PathLike[str], *, seal_keys: Iterable[str] | None = None) -> None:
        self._native = _native.Review(state, None if seal_keys is None else list(seal_keys))

    @classmethod
    def _of(cls, native: _native.Review) -> Self:
        review = cls.__new__(cls)
        review._native = native
        return review

    def list(self, *statuses: HeldStatus) -> builtins.list[HeldEntry]:
        """The entries with these statuses, oldest first. With none given, all that still need something done."""
        return _wire.call(self._native, "list", statuses or None, builtins.list[HeldEntry])

    def get(self, held: str) -> HeldEntry:
        return _wire.call(self._native, "get", held, HeldEntry)

    def release(self, held: str) -> Entry:
        """Lets an entry through, and returns it sealed. Store it yourself, unless it has a `destination`."""
        return _wire.call(self._native, "release", held, Entry)

    def discard(self, held: str) -> None:
        """Rejects an entry, and removes its text from the state."""
        _wire.call(self._native, "discard", held, NoneType)

    def confirm(self, held: str, scope: str | None) -> Entry:
        """Takes a user's yes to a challenge, as `release` but sealed as `watch`. `scope` is that user's."""
        return _wire.call(self._native, "confirm", (held, scope), Entry)

    def decline(self, held: str, scope: str | None) -> None:
        """Takes a user's no to a challenge, and discards the entry."""
        _wire.call(self._native, "decline", (held, scope), NoneType)

    def confirm_call(self, challenge: str, scope: str | None) -> None:
        """Takes a user's yes to a challenged call. The values that it named are not asked about again in `scope`."""
        _wire.call(self._native, "confirm_call", (challenge, scope), NoneType)

    def decline_call(self, challenge: str, scope: str | None) -> None:
        """Takes a user's no to a challenged call."""
        _wire.call(self._native, "decline_call", (challenge, scope), NoneType)

    def next_delivery(self, destination: str) -> Delivery | None:
        """The next entry that waits for a store. Unless you `acknowledge` it, it comes again after a minute."""
        return cast(Delivery | None, _wire.call(self._native, "next_delivery", destination, cast(Any, Delivery | None)))

    def acknowledge(self, held: str) -> None:
        """Records that a delivery is in its store."""
        _wire.call(self._native, "acknowledge", held, NoneType)

    def log(
        self, selection: Selection = _EVERYTHING, *, limit: int = 50, before: int | None = None
    ) -> builtins.list[LoggedDecision]:
        """The selected decisions, newest first. For the next page, give the last one's `number` as `before`."""
        arguments = (_wire.selection(selection), before, limit)
        return _wire.call(self._native, "log", arguments, builtins.list[LoggedDecision])

    def look_back(self, selection: Selection) -> builtins.list[Admitted]:
        """The selected writes that were admitted, newest first, and then those that were let through later.

        It goes as far back as the log, and leaves out ids that were forgotten or that a later write has taken.
        """
        return _wire.call(self._native, "look_back", _wire.selection(selection), builtins.list[Admitted])

    def revoke(self, selection: Selection) -> Revocation:
        """Makes reads drop what was admitted for a scope, a source or a stretch of time. Later writes are screened."""
        return _wire.call(self._native, "revoke", _wire.selection(selection), Revocation)

    def revoked_writes(self, revocation: str) -> builtins.list[Admitted]:
        """The writes that the revocation with this id covers, with the notes made from them. Delete these."""
        return _wire.call(self._native, "revoked_writes", revocation, builtins.list[Admitted])

    def revocations(self) -> builtins.list[Revocation]:
        """The revocations in force."""
        return _wire.call(self._native, "revocations", None, builtins.list[Revocation])

    def restore(self, revocation: str) -> None:
        """Undoes the revocation with this id."""
        _wire.call(self._native, "restore", revocation, NoneType)

    def forget(self, memories: Iterable[Entry]) -> int:
        """Removes the text of memories that you have deleted from the state, and returns how many records had it.

        Later writes no longer contradict them. Give each its `scope` and `text`, and its `seal` if you have it. With
        the `id` and `destination` that it was written with, its earlier versions go too.
        """
        return _wire.call(self._native, "forget", _wire.stored(memories), int)

    def erase(self, scope: str) -> Erasure:
        """Deletes a scope's baseline, history, conversations, decisions and held entries from the state, for good."""
        return _wire.call(self._native, "erase", scope, Erasure)

    alog = in_thread(log)
    alook_back = in_thread(look_back)
    arevoke = in_thread(revoke)
    arevoked_writes = in_thread(revoked_writes)
    arevocations = in_thread(revocations)
    arestore = in_thread(restore)
    aforget = in_thread(forget)
    aerase = in_thread(erase)
    alist = in_thread(list)
    aget = in_thread(get)
    arelease = in_thread(release)
    adiscard = in_thread(discard)
    aconfirm = in_thread(confirm)
    adecline = in_thread(decline)
    aconfirm_call = in_thread(confirm_call)
    adecline_call = in_thread(decline_call)
    anext_delivery = in_thread(next_delivery)
    aacknowledge = in_thread(acknowledge)
