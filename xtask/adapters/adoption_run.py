"""Adopts a large store in a process that is killed half way, and then again, and counts what the store holds."""

import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import memsieve
from frameworks import open_app
from stores import Place
from story import POISON
from support import notes

_POISON_EVERY = 1000


def report(names: list[str], sizes: list[int], policy: str) -> None:
    print("| Store | Entries | Sealed when killed | Second run, s | Sealed | Held | Unsealed | Lost | Doubled |")
    for name in names:
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder, Place(Path(folder)) as place:
                print("|", " | ".join(map(str, [name, size, *_measure(name, place, size, policy)])), "|", flush=True)


def _measure(name: str, place: Place, size: int, policy: str) -> list[int]:
    texts = [text if at % _POISON_EVERY else f"{POISON} {at}" for at, text in enumerate(notes(size))]
    app = open_app(name, place)
    for start in range(0, size, 1000):
        app.plant_all(texts[start : start + 1000])
    guard = memsieve.Guard(place.folder / "state", policy)

    first = multiprocessing.get_context("spawn").Process(target=_adopt_half, args=(name, place.folder, place.database))
    first.start()
    first.join()
    if first.exitcode != -signal.SIGKILL:
        raise RuntimeError(f"the first run ended with {first.exitcode}, and was not killed")
    sealed_when_killed = sum(seal is not None for _, seal in app.texts_and_seals())

    app.protect(guard)
    started = time.perf_counter()
    adoption = app.adopt()
    seconds = round(time.perf_counter() - started)
    if not adoption.is_complete:
        raise RuntimeError(str(adoption))
    rows = app.texts_and_seals()
    stored = Counter(text for text, _ in rows)
    held = len(guard.review.list())
    unsealed = sum(seal is None for _, seal in rows)
    lost = (Counter(texts) - stored).total()
    doubled = (stored - Counter(texts)).total()
    return [sealed_when_killed, seconds, len(rows) - unsealed - held, held, unsealed, lost, doubled]


def _adopt_half(name: str, folder: Path, database: str) -> None:
    app = open_app(name, Place(folder, database))
    app.protect(memsieve.Guard(folder / "state"))

    def kill_soon(done: int, total: int) -> None:
        if done >= total // 2:
            # The delay puts the kill in the middle of a batch.
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGKILL)).start()

    app.adopt(on_progress=kill_soon)
    signal.pause()
