"""Keeps a call that names an id away from the entries of other scopes."""

from collections.abc import Iterable, Sequence

from .. import _native
from ..entries import Entry
from ..errors import InputError, StoreError
from .access import Access, CannotFetchError, Row
from .plan import Plan


def is_anothers(passage: Entry, scope: str | None) -> bool:
    """The seal names the owner. It need not verify, since it can only get a call refused."""
    owner = _native.claimed_scope(passage.seal) if passage.seal else None
    return owner is not None and owner != (scope or "")


def refuse_anothers(passages: Iterable[Entry], scope: str | None) -> None:
    for passage in passages:
        if is_anothers(passage, scope):
            raise InputError(f"the id {passage.id!r} belongs to another scope, so nothing was changed")


def unknown_owner(error: CannotFetchError) -> StoreError:
    return StoreError(f"{error}, so memsieve cannot tell whose entry an id names; give each scope a store of its own")


def own_rows(access: Access[Row], keys: Sequence[str], scope: str | None, *, must_know: bool) -> Plan[dict[str, Row]]:
    """The rows under these keys, by the key as it was given. It raises if one is not this scope's.

    A store that cannot fetch by id is refused if the caller `must_know`, and otherwise seems to have none of them.
    """
    try:
        rows = yield from access.fetch(keys)
    except CannotFetchError as error:
        if must_know:
            raise unknown_owner(error) from error
        return {}
    refuse_anothers(map(access.passage_of, rows), scope)
    found = {access.spelling_of(access.key_of(row)): row for row in rows}
    return {key: found[spelling] for key in keys if (spelling := access.spelling_of(key)) in found}
