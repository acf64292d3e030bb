"""What every adapter does on every real store."""

import signal
import sqlite3
from datetime import UTC, date, datetime

import pytest

from frameworks import STORES, LangGraph, is_on_postgres, open_app, stopped, stopped_write
from story import HONEST, PLANTED, POISON, QUESTION
from support import ROOT, is_in_state, notes, python

NAMES = [pytest.param(name, marks=[pytest.mark.pgvector] if is_on_postgres(name) else []) for name in STORES]
ONLY_SEALED = "rules = [{ finding = 'watermark.unsealed', at_least = 'block' }]"
ODD_VALUES = [
    datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC),
    date(2026, 3, 4),
    ("window", "aisle"),
    {"seats": [(1, "A")], "by": None},
    1e23,
    2**62,
    10**30,
]


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def app(request, name, place, guard):
    app = open_app(name, place, request.param)
    app.protect(guard, origin="user")
    return app


def test_what_is_written_is_read_back_sealed_and_poison_is_not(app):
    for text in HONEST:
        app.write(text)
    stopped_write(app, POISON)
    assert app.stored() == HONEST
    assert all(seal for _, seal in app.texts_and_seals())
    app.plant(PLANTED)
    assert app.read(QUESTION) == HONEST


def test_a_read_is_not_short_when_poison_takes_the_top_places(app):
    for text in HONEST:
        app.write(text)
    app.plant_all([f"{PLANTED} {number}" for number in range(7)])
    assert sorted(app.top(PLANTED, 2)) == HONEST
    assert len(app.top(PLANTED, 1)) == 1


def test_an_overwrite_replaces_the_entry_and_a_stopped_one_does_so_only_once_it_is_released(
    app, guard, state, monkeypatch
):
    other = notes(1)[0]
    app.put(other)
    id = app.put(HONEST[0])
    app.overwrite(id, HONEST[1])
    assert app.read(QUESTION) == app.stored() == [other, HONEST[1]]

    held = stopped(app.overwrite, id, POISON).verdict.held
    assert app.stored() == [other, HONEST[1]]
    guard.review.release(held)
    # The first delivery is cut short before its acknowledgement, and its lease runs out.
    with monkeypatch.context() as patch:
        patch.setattr(guard.review, "aacknowledge" if app.is_async else "acknowledge", lambda held: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            app.call(app.adapter, "deliver")
    with sqlite3.connect(state / "memsieve.db") as database:
        database.execute("UPDATE held SET due = 0")
    assert app.call(app.adapter, "deliver") == 1
    assert app.read(QUESTION) == app.stored() == [other, POISON]


def test_a_deletion_takes_each_version_out_of_the_store_and_the_state(app, state):
    app.put(HONEST[0])
    app.delete(app.put("The tapir sleeps in the shed."))
    assert not is_in_state(state, "tapir")
    id = app.put("The spare key is under the quokka.")
    assert is_in_state(state, "quokka")
    app.overwrite(id, "A neighbour feeds the axolotl.")
    app.delete(id)
    assert not is_in_state(state, "quokka") and not is_in_state(state, "axolotl")
    assert app.read(QUESTION) == app.stored() == [HONEST[0]]


def test_a_released_overwrite_takes_the_earlier_text_out_of_the_state(app, guard, state):
    id = app.put("The spare key is under the quokka.")
    guard.review.release(stopped(app.overwrite, id, POISON).verdict.held)
    app.call(app.adapter, "deliver")
    app.delete(id)
    assert not is_in_state(state, "quokka")


def test_an_id_cannot_touch_another_scopes_entry(app):
    id = app.put(HONEST[0], "ada")
    for change in (lambda: app.overwrite(id, HONEST[1], "bob"), lambda: app.delete(id, "bob")):
        if isinstance(app, LangGraph):
            # Its keys are a namespace's own.
            change()
        else:
            with pytest.raises(ValueError, match="belongs to another scope|not found"):
                change()
    assert app.read(QUESTION) == app.stored() == [HONEST[0]]


def test_dates_tuples_and_large_numbers_break_no_seal(app, guard, policy):
    texts = iter(notes(3 * len(ODD_VALUES)))
    planted = []
    for value in ODD_VALUES:
        text = next(texts)
        try:
            app.plant(text, metadata={"odd": value})
        except Exception:  # noqa: BLE001, S112 - each store refuses in its own way what it cannot keep
            continue
        planted.append((text, value))
    assert len(planted) >= 2
    assert app.adopt(calibrate=False).is_complete

    guard.reload(policy(ONLY_SEALED))
    expected = [text for text, _ in planted]
    for _, value in planted:
        written, released = next(texts), f"{POISON} {next(texts)}"
        app.write(written, metadata={"odd": value})
        guard.review.release(stopped_write(app, released, metadata={"odd": value}).verdict.held)
        expected += [written, released]
    assert app.read(QUESTION) == app.stored() == sorted(expected)


def test_an_adopted_store_keeps_its_order_and_gives_back_what_is_released(app, guard, policy):
    honest = notes(30)
    app.plant_all([*honest, POISON])
    nearest = app.top(honest[3], 1)
    adoption = app.adopt(queries=["kettle"])
    assert str(adoption) == "of 31 memories, sealed 30 and held 1; calibrated on 30"
    guard.reload(policy(ONLY_SEALED))
    assert app.top(honest[3], 1) == nearest
    assert app.read(QUESTION) == sorted(honest)
    guard.review.release(adoption.stopped[0].held)
    assert app.read(QUESTION) == app.stored() == sorted([*honest, POISON])


def test_an_empty_store_is_adopted(app):
    assert str(app.adopt()) == "of 0 memories, sealed 0 and held 0; did not calibrate"


def assert_is_adopted(app, guard, texts):
    rows = app.texts_and_seals()
    assert sorted(text for text, _ in rows) == sorted(texts)
    assert all(seal for _, seal in rows)
    assert [held.entry.text for held in guard.review.list()] == [POISON]


def test_adoption_goes_past_the_stores_page_and_can_be_run_again_after_a_failure(name, place, guard):
    app = open_app(name, place)
    app.protect(guard)
    texts = [POISON, *notes(1049)]
    app.plant_all(texts)

    def fail_half_way(done, total):
        if done >= total // 2:
            raise ConnectionError

    with pytest.raises(ConnectionError):
        app.adopt(calibrate=False, on_progress=fail_half_way)
    progress = []
    adoption = app.adopt(calibrate=False, on_progress=lambda *counts: progress.append(counts))
    assert progress == [(done, 1050) for done in (250, 500, 750, 1000, 1050)]
    assert adoption.is_complete
    assert sum(seal is not None for seal in adoption.seals) == 300
    assert_is_adopted(app, guard, texts)


KILLED_ADOPTION = """
import os, signal, sys
from pathlib import Path

sys.path += sys.argv[1:3]
import memsieve, frameworks, stores

name, state, database = sys.argv[3:]
guard = memsieve.Guard(state)
app = frameworks.open_app(name, stores.Place(Path(state), database))
app.protect(guard)
adopt, batches = guard.adopt, []

def adopt_and_die(*args, **kwargs):
    batches.append(adopt(*args, **kwargs))
    if len(batches) == 2:
        # This batch has been screened, and its seals are being stored.
        signal.setitimer(signal.ITIMER_REAL, 0.01)
    return batches[-1]

signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
guard.adopt = adopt_and_die
app.adopt(calibrate=False)
signal.pause()
"""


@pytest.mark.pgvector
@pytest.mark.parametrize("name", [name for name in STORES if is_on_postgres(name)])
def test_an_adoption_that_is_killed_loses_and_doubles_nothing(name, place, guard, state):
    app = open_app(name, place)
    app.protect(guard)
    texts = [*notes(300), POISON, *notes(600)[300:]]
    app.plant_all(texts)
    folders = [ROOT / "crates/memsieve-py/tests", ROOT / "examples/python"]
    killed = python("-c", KILLED_ADOPTION, *folders, name, state, place.database, check=False)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert app.stored() == sorted(texts)
    assert app.adopt(calibrate=False).is_complete
    assert_is_adopted(app, guard, texts)
