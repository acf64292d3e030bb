"""Times each adapter's write and read beside the bare store's. The two take turns, and each figure is a median."""

import itertools
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from operator import methodcaller
from pathlib import Path
from typing import Any, NamedTuple

from langgraph.store.base import GetOp

import memsieve
from frameworks import LangChain, LangGraph, LlamaIndex, Mem0, open_app
from stores import Place
from support import notes

_ROUNDS = 60
_HITS = 10
_SCREENING_CALLS = ("check_all", "observe", "filter", "filter_each", "preview")
# The stores share one guard, which is quicker on a query that it has seen. So each round's query has a new number.
_QUERY_NUMBERS = itertools.count()


class Round(NamedTuple):
    """Milliseconds."""

    bare: float
    guarded: float
    in_guard: float
    trip: float

    @property
    def excess(self) -> float:
        """What the adapter adds beyond the guard's own time and the trip for seals."""
        return self.guarded - self.bare - self.in_guard - self.trip


class TimedGuard(memsieve.Guard):
    """It adds up the time of its screening calls, and screens each text only once for all the adoptions."""

    def __init__(self, state: Path, policy: str) -> None:
        super().__init__(state, policy)
        self.spent = 0.0
        self._seals: dict[tuple[str | None, str], str | None] = {}
        for name in _SCREENING_CALLS:
            setattr(self, name, self._timed(getattr(self, name)))

    def adopt(self, store: memsieve.Reference, *, calibrate: bool = True) -> memsieve.Adoption:
        memories = {(one.scope, one.text): one for one in store.memories if isinstance(one, memsieve.Entry)}
        if new := {key: memory for key, memory in memories.items() if key not in self._seals}:
            self._seals |= zip(
                new, super().adopt(memsieve.Reference([*new.values()]), calibrate=False).seals, strict=True
            )
        return memsieve.Adoption(None, [self._seals[key] for key in memories], [])

    def _timed(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*args: Any, **kwargs: Any) -> Any:
            started = time.perf_counter()
            result = call(*args, **kwargs)
            self.spent += (time.perf_counter() - started) * 1000
            return result

        return timed


def report(names: list[str], sizes: list[int], policy: str) -> None:
    print("| Store | Entries | Call | Bare | Guarded | In the guard | Trip for seals | Excess | Of the guard's time |")
    new_texts = iter(notes(max(sizes) + len(names) * len(sizes) * _ROUNDS * 2)[max(sizes) :])
    with tempfile.TemporaryDirectory() as state:
        guard = TimedGuard(Path(state), policy)
        guard.calibrate(memsieve.Reference([memsieve.Entry(text, origin="user") for text in notes(300)]))
        for size, name in itertools.product(sizes, names):
            with tempfile.TemporaryDirectory() as folder, Place(Path(folder)) as place:
                for call, rounds in _measure(name, place, size, guard, new_texts).items():
                    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
                    excess = statistics.median(one.excess for one in rounds)
                    figures = " | ".join(f"{figure:.2f}" for figure in [*medians, excess])
                    print(f"| {name} | {size} | {call} | {figures} | {excess / medians[2]:.0%} |", flush=True)


def _measure(name: str, place: Place, size: int, guard: TimedGuard, texts: Iterator[str]) -> dict[str, list[Round]]:
    stopped: list[memsieve.Stopped] = []
    guarded = open_app(name, place)
    stored = notes(size)
    for start in range(0, size, 1000):
        guarded.plant_all(stored[start : start + 1000])
    guarded.protect(guard, origin="user", on_stop=stopped.append)
    guarded.adopt(calibrate=False)
    bare = _unguarded(guarded)

    def one_round(call: Callable[[Any], object], trip: Callable[[], object] | None, number: int) -> Round:
        guard.spent = 0.0
        # Whichever goes second finds the store's caches warm.
        took = {app: _milliseconds(call, app) for app in ([bare, guarded] if number % 2 else [guarded, bare])}
        return Round(took[bare], took[guarded], guard.spent, _milliseconds(trip) if trip else 0.0)

    # The reads come first, since a bare write leaves an entry with no seal.
    reads = []
    repeats = []
    trip_of_read = _trip_of_read(bare)
    for number in range(_ROUNDS):
        query = f"Who has the {stored[number].split()[3]} of order {next(_QUERY_NUMBERS)}?"
        read = methodcaller("top", query, _HITS)
        reads.append(one_round(read, trip_of_read, number))
        repeats.append(one_round(read, trip_of_read, number))
    writes = []
    for number in range(_ROUNDS):
        stopped.clear()
        write = one_round(lambda app: _write(app, next(texts)), _trip_of_write(bare), number)
        if not stopped:
            writes.append(write)
    return {"write": writes, "read": reads, "repeat": repeats}


def _unguarded(guarded: Any) -> Any:
    bare = type(guarded)(False, guarded.store)
    bare.adapter = guarded.store
    if isinstance(bare, Mem0):
        bare.memory = bare.bare_memory()
    return bare


def _write(app: Any, text: str) -> None:
    """It names an id wherever a caller can, since the adapter must then look for that id's owner."""
    if isinstance(app, Mem0):
        app.write(text)
    else:
        app.overwrite(str(uuid.uuid4()), text)


def _trip_of_write(bare: Any) -> Callable[[], object] | None:
    store = bare.store
    id = str(uuid.uuid4())
    if isinstance(bare, LangChain):
        return lambda: store.get_by_ids([id])
    if isinstance(bare, LlamaIndex) and store.vector_store.stores_text:
        if store.vector_store.class_name() == "QdrantVectorStore":
            return lambda: store.vector_store.client.retrieve("notes", [id])
        return lambda: store.vector_store.get_nodes([id])
    if isinstance(bare, LangGraph):
        return lambda: store.put(("spare",), id, {"seal": id * 4}, index=False)
    return None


def _trip_of_read(bare: Any) -> Callable[[], object] | None:
    if not isinstance(bare, LangGraph):
        return None
    seals = bare.store.search(("~memsieve",), limit=_HITS)
    return lambda: bare.store.batch([GetOp(seal.namespace, seal.key) for seal in seals])


def _milliseconds(call: Callable[..., object], *args: object) -> float:
    started = time.perf_counter()
    call(*args)
    return (time.perf_counter() - started) * 1000
