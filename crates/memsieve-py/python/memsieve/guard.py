"""The host."""

import asyncio
import os
from collections.abc import Iterable, Sequence
from types import NoneType
from typing import Any, NoReturn, Self, cast

from . import _native, _wire
from ._threads import in_thread
from .detector import Detector
from .detector._dispatch import Dispatcher
from .entries import Call, Entry, Query, Reference, Retrieval
from .reports import Adoption, Calibration, ChangedDetector
from .review import Review
from .verdicts import Filtered, Verdict

_Path = str | os.PathLike[str]


class Guard:
    """Screens what an agent writes to its memory and reads from it.

    Make one and share it between threads and tasks. Each method releases the GIL, and has an `async` twin whose name
    begins with `a`. Several guards, in several processes, may use one state folder.
    """

    def __init__(
        self,
        state: _Path | None,
        policy: _Path | None = None,
        *,
        detectors: Iterable[type[Detector[Any]]] = (),
        seal_keys: Iterable[str] | None = None,
    ) -> None:
        """Loads the policy's detectors and models, first fetching what is not cached.

        `state` is the folder or PostgreSQL address for baselines, keys and held entries; with None they end with the
        guard. `policy` is a built-in name or a file, and the state remembers it. With None it is the last one that the
        state was given, or else `default`. `detectors` are classes that the policy may name. `seal_keys` take the
        place of the state's own, and are by default those in `MEMSIEVE_SEAL_KEYS`.
        """
        linked = [(detector.NAME, Dispatcher(detector).serve) for detector in detectors]
        keys = None if seal_keys is None else list(seal_keys)
        self._native = _native.Guard(policy, state, keys, [*linked])
        self.review = Review._of(self._native.review())
        """The held entries, the log and the revocations."""

    def check(self, entry: Entry | str) -> Verdict:
        """Screens one write. If it is admitted, store it with the verdict's seal; if not, it is already held."""
        entry = _wire.entry(entry)
        verdict = _wire.call(self._native, "check", entry, Verdict)
        _wire.count_in_characters(verdict.findings, entry.text)
        return verdict

    def check_all(self, entries: Iterable[Entry | str]) -> list[Verdict]:
        """Screens writes in order, with the verdicts that `check` would give. The detectors work on several at a time.

        If any entry is bad input, it raises `InputError`, and none is screened.
        """
        batch = _wire.entries(entries)
        verdicts = _wire.call(self._native, "check_all", batch, list[Verdict])
        for entry, verdict in zip(batch, verdicts, strict=True):
            _wire.count_in_characters(verdict.findings, entry.text)
        return verdicts

    def observe(self, entry: Entry) -> Verdict:
        """Reports text that enters the entry's `conversation`: a message, or a tool's result.

        If the verdict stops it, withhold it from the model. Nothing is held or sealed. An agent's later writes in
        that conversation take the origin of the text that they came from.
        """
        (entry,) = _wire.stored([entry])
        verdict = _wire.call(self._native, "observe", entry, Verdict)
        _wire.count_in_characters(verdict.findings, entry.text)
        return verdict

    def act(self, call: Call) -> Verdict:
        """Screens a tool call before the agent makes it.

        On a challenge, ask the user the verdict's `question`, and make the call only after `review.confirm_call`.
        """
        return _wire.call(self._native, "act", _wire.tool_call(call), Verdict)

    def filter(self, query: Query | str, passages: Iterable[Entry | str], *, also_in: Iterable[str] = ()) -> Filtered:
        """Decides which retrieved passages the agent may see, and records the query.

        Give each passage its stored seal. The read sees the query's scope, and those in `also_in`. If the query
        names a `conversation`, that observes the passages which are kept.
        """
        return self._read("filter", query, passages, also_in)

    def filter_each(
        self, query: Query | str, passages: Iterable[Entry | str], *, also_in: Iterable[str] = ()
    ) -> Filtered:
        """As `filter`, for a listing or a fetch by id. The query may be empty, and is not recorded."""
        return self._read("filter_each", query, passages, also_in)

    def preview(self, query: Query | str, passages: Iterable[Entry | str], *, also_in: Iterable[str] = ()) -> Filtered:
        """What `filter` would decide, or with an empty query `filter_each`.

        It records nothing, so give the passages that you then show to one of those two.
        """
        return self._read("preview", query, passages, also_in)

    def record_query(self, query: Query | str) -> None:
        """Adds a search to its scope's history. `filter` does this for you."""
        _wire.call(self._native, "record_query", _wire.query(query), NoneType)

    def calibrate(self, reference: Reference) -> Calibration:
        """Learns what honest entries look like, in place of the earlier baseline."""
        return _wire.call(self._native, "calibrate", _wire.reference(reference), Calibration)

    def adopt(self, store: Reference, *, calibrate: bool = True) -> Adoption:
        """Calibrates on the stored memories that are not plainly poison, screens them all, and gives their seals."""
        store = _wire.reference(store)
        if calibrate:
            adoption = _wire.call(self._native, "adopt", store, Adoption)
        else:
            adoption = _wire.call(self._native, "seal_stored", store.memories, Adoption)
        for verdict in adoption.stopped:
            _wire.count_in_characters(verdict.findings, self.review.get(verdict.held or "").entry.text)
        return adoption

    def calibrate_on_stored(self, sample: Reference) -> Calibration | None:
        """The first half of `adopt`, for a sample of a large store. Then adopt each batch with `calibrate=False`."""
        result = cast(Any, Calibration | None)
        return cast(
            Calibration | None, _wire.call(self._native, "calibrate_on_stored", _wire.reference(sample), result)
        )

    def is_calibrated(self, scope: str | None = None) -> bool:
        return _wire.call(self._native, "is_calibrated", scope, bool)

    def changed_detectors(self, scope: str | None = None) -> list[ChangedDetector]:
        """The detectors that are new or changed since the scope's baseline was made, and what became of each."""
        return _wire.call(self._native, "changed_detectors", scope, list[ChangedDetector])

    def screening_id(self, scope: str | None = None) -> str:
        """A hash of the policy, detectors, models and baseline in force, for the key of a cache."""
        return _wire.call(self._native, "screening_id", scope, str)

    def reload(self, policy: _Path | None = None, references: Sequence[Reference] = ()) -> list[Calibration]:
        """Puts another policy in force, or reads the file of the present one again. The state remembers it.

        A new or changed detector is fitted again from the baselines' memories, unless `references` make new
        baselines. On any error the old policy stays.
        """
        path = None if policy is None else os.fspath(policy)
        arguments = (path, [_wire.reference(reference) for reference in references])
        return _wire.call(self._native, "reload", arguments, list[Calibration])

    def export(self, detector: str) -> object:
        """The data that a detector offers for use outside memsieve, such as the watermark's green list."""
        return _wire.call(self._native, "export", detector, object)

    def _read(self, name: str, query: Query | str, passages: Iterable[Entry | str], also_in: Iterable[str]) -> Filtered:
        scopes = [also_in] if isinstance(also_in, str) else list(also_in)
        retrieval = Retrieval(_wire.query(query), _wire.stored(passages), scopes)
        filtered = _wire.call(self._native, name, retrieval, Filtered)
        for passage, verdict in zip(retrieval.passages, filtered.passages, strict=True):
            _wire.count_in_characters(verdict.findings, passage.text)
        return filtered

    @classmethod
    async def aopen(
        cls,
        state: _Path | None,
        policy: _Path | None = None,
        *,
        detectors: Iterable[type[Detector[Any]]] = (),
        seal_keys: Iterable[str] | None = None,
    ) -> Self:
        return await asyncio.to_thread(cls, state, policy, detectors=detectors, seal_keys=seal_keys)

    acheck = in_thread(check)
    acheck_all = in_thread(check_all)
    aobserve = in_thread(observe)
    aact = in_thread(act)
    afilter = in_thread(filter)
    afilter_each = in_thread(filter_each)
    apreview = in_thread(preview)
    arecord_query = in_thread(record_query)
    acalibrate = in_thread(calibrate)
    aadopt = in_thread(adopt)
    acalibrate_on_stored = in_thread(calibrate_on_stored)
    ais_calibrated = in_thread(is_calibrated)
    achanged_detectors = in_thread(changed_detectors)
    ascreening_id = in_thread(screening_id)
    areload = in_thread(reload)
    aexport = in_thread(export)

    def __deepcopy__(self, _: object) -> Self:
        """Frameworks copy their settings, and must still share the one guard."""
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Guard cannot be pickled; open one in each process, on the same state folder")
