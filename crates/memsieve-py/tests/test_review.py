import asyncio
from datetime import UTC, datetime, timedelta, timezone

import pytest

from memsieve import Entry, InputError, Query, Review, Selection
from support import HERON, OVERRIDE

PAGE = "https://example.net/tips"


def stored_bytes(state):
    return b"".join(file.read_bytes() for file in state.iterdir())


def test_a_forgotten_memory_and_a_declined_entry_leave_no_text(guard, state):
    memories = [Entry(f"Locker {n} is in Zanzibar.", id=str(n), scope="ada", destination="notes") for n in range(3)]
    guard.check_all(memories)
    held = guard.check(Entry(HERON, scope="ada", origin="user")).held
    assert b"Zanzibar" in stored_bytes(state) and b"passes a heron" in stored_bytes(state)

    assert guard.review.forget([]) == guard.review.forget([Entry(memories[0].text, scope="bob")]) == 0
    assert guard.review.forget(iter(memories[:2])) == 4
    assert asyncio.run(Review(state).aforget(memories)) == 2
    guard.review.decline(held, "ada")
    assert b"Zanzibar" not in stored_bytes(state) and b"passes a heron" not in stored_bytes(state)


def test_a_source_is_looked_back_on_revoked_and_restored(guard, state):
    entry = Entry("The ferry leaves at nine.", id="ferry", scope="ada", source=PAGE, destination="notes")
    passage = Entry(entry.text, seal=guard.check(entry).seal)
    guard.check(Entry("Likes tea.", id="tea", scope="ada"))
    review = Review(state)

    def is_read():
        return guard.filter(Query("ferry", scope="ada"), [passage]).passages[0].kept

    (write,) = review.look_back(Selection(source="https://example.net/*"))
    assert (write.id, write.scope, write.source, write.destination) == ("ferry", "ada", PAGE, "notes")

    revocation = asyncio.run(review.arevoke(Selection(source=PAGE)))
    assert revocation.source == PAGE and revocation.until >= write.at
    assert review.revocations() == [revocation] and not is_read()
    guard.check(Entry("The ferry is blue.", id="later", scope="ada", source=PAGE))
    assert review.revoked_writes(revocation.id) == [write]

    review.restore(revocation.id)
    assert asyncio.run(review.arevocations()) == [] and is_read()
    for call in (review.restore, review.revoked_writes):
        with pytest.raises(InputError, match="no revocation has the id"):
            call(revocation.id)
    with pytest.raises(InputError, match="needs a scope, a source or a time"):
        review.revoke(Selection())


def test_the_log_is_selected_and_read_in_pages(guard):
    verdicts = guard.check_all([Entry("A note.", id="a"), Entry(OVERRIDE, id="b"), Entry("More.", id="c", scope="ada")])
    review = guard.review

    first = review.log(limit=2)
    rest = asyncio.run(review.alog(before=first[-1].number))
    assert [decision.verdict for decision in first + rest] == verdicts[::-1]
    assert [decision.verdict.id for decision in review.log(Selection(action="quarantine"))] == ["b"]
    assert [decision.verdict.id for decision in review.log(Selection(scope=""))] == ["b", "a"]

    start = rest[0].at.astimezone(timezone(timedelta(hours=5)))
    assert len(review.log(Selection(since=start))) == 3
    assert review.log(Selection(until=start - timedelta(seconds=1))) == []
    with pytest.raises(InputError, match="`since` needs a time zone"):
        Selection(since=datetime.now(UTC).replace(tzinfo=None))
