"""Stores a released entry as Mem0 would have stored it."""

import hashlib
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from mem0.utils.lemmatization import lemmatize_for_bm25

from .._adapter import SEAL_KEY, unpacked
from ..entries import Entry
from ._access import Payload, passage_of


def put_released(memory: Any, key: str, row: Any, entry: Entry) -> None:
    """A released message is stored word for word, as with `infer=False`: extraction could not be done just once.

    `row` is what the store has under the key, if anything.
    """
    if row and passage_of(row).seal == entry.seal:
        return
    store = memory.vector_store.inner
    now = datetime.now(UTC).isoformat()
    vector = memory.embedding_model.embed(entry.text, "add")
    payload = {"created_at": now} | _payload_of(entry) | {"updated_at": now}
    if row:
        store.update(vector_id=key, vector=vector, payload=payload)
    else:
        store.insert(vectors=[vector], payloads=[payload], ids=[key])
    before = passage_of(row).text if row else None
    event = "UPDATE" if row else "ADD"
    memory.db.add_history(key, before, entry.text, event, created_at=payload["created_at"], updated_at=now)


def _payload_of(entry: Entry) -> Payload:
    payload = dict(unpacked(entry.metadata))
    # Mem0 takes a time from its caller, but reads only a date from its store.
    with suppress(KeyError, TypeError, ValueError):
        payload["expiration_date"] = datetime.fromisoformat(payload["expiration_date"]).date().isoformat()
    payload["hash"] = hashlib.md5(entry.text.encode()).hexdigest()
    payload["text_lemmatized"] = lemmatize_for_bm25(entry.text)
    return payload | {SEAL_KEY: entry.seal}
