"""The plugin's side of the host's protocol: turns requests into calls on a `Detector`."""

import io
import itertools
import logging
import sys
import types
import uuid
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from .. import _native, _wire
from ..entries import Call, Entry, Retrieval
from ..verdicts import Finding, Span
from ._protocol import listed, packed_need
from .base import Detector, PassageFinding, Vouched
from .context import Context
from .host import Host
from .outcomes import BadSetting, NotCalibrated, SatOut

_log = logging.getLogger("memsieve")
_ARRAY = 1
"""MessagePack's extension code for a NumPy array in a baseline."""


class _BadSettings(Exception):
    """Holds the protocol's error, which the host underlines in the policy."""


class Dispatcher:
    def __init__(self, kind: type[Detector[Any]]) -> None:
        self._kind = kind
        self._open: dict[int, tuple[Detector[Any], Any]] = {}
        self._handles = itertools.count()

    def serve(self, request: bytes, asker: _native.Asker) -> bytes:
        error: object
        try:
            return _wire.pack({"Ok": self._reply(msgspec.msgpack.decode(request), self._host(asker))})
        except NotCalibrated:
            error = "NotCalibrated"
        except SatOut as reason:
            error = {"SatOut": str(reason)}
        except _BadSettings as bad:
            error = bad.args[0]
        except BadSetting as bad:
            error = {"Setting": {"path": bad.path.split("."), "message": bad.message}}
        except Exception as failure:  # noqa: BLE001 - it becomes part of the verdict
            self._note_failure(failure)
            error = {"Failed": f"{type(failure).__name__}: {failure}"}
        return _wire.pack({"Err": error})

    def _host(self, asker: _native.Asker) -> Host:
        return Host(asker)

    def _note_failure(self, failure: Exception) -> None:
        # Not at a higher level, since the message may quote the entry.
        _log.debug("detector %s raised", self._kind.__name__, exc_info=failure)

    def _reply(self, request: Any, host: Host) -> object:
        kind = self._kind
        match request:
            case "Identify":
                identity = {"name": kind.NAME, "version": str(kind.VERSION), "about": kind.ABOUT}
                return {"Identity": identity | {"schema": _schema(kind.Config)}}
            case {"Open": {"settings": settings, "baseline": packed}}:
                detector, handle = kind(_config(kind.Config, settings)), next(self._handles)
                needs = [packed_need(need) for need in listed(detector.needs())]
                opened = {"handle": handle, "signals": [*detector.signals()], "needs": needs}
                self._open[handle] = detector, packed and _unpack_baseline(packed, kind.Baseline)
                return {"Opened": opened}
            case {"Close": handle}:
                del self._open[handle]
                return "Closed"
            case {"Run": [handle, task]}:
                return _run(*self._open[handle], task, host)
        raise NotImplementedError("the host sent an unknown request")


def _run(detector: Detector[Any], baseline: Any, task: Any, host: Host) -> object:
    match task:
        case {"Fit": {"vouched": vouched}}:
            fitted = detector.fit(msgspec.convert(vouched, Vouched), host)
            return {"Fitted": None if fitted is None else msgspec.msgpack.encode(fitted, enc_hook=_pack_array)}
        case {"Inspect": {"entry": packed, "moment": moment, "seal": seal}}:
            entry = msgspec.convert(packed, Entry)
            findings = detector.inspect(entry, Context(host, moment, seal, baseline))
            return {"Findings": [_in_bytes(finding, entry.text) for finding in findings]}
        case {"InspectRetrieval": {"retrieval": packed}}:
            retrieval = msgspec.convert(packed, Retrieval)
            found = detector.inspect_retrieval(retrieval, Context(host, "read", "missing", baseline))
            texts = [passage.text for passage in retrieval.passages]
            return {
                "PassageFindings": [PassageFinding(f.passage, _in_bytes(f.finding, texts[f.passage])) for f in found]
            }
        case {"InspectCall": {"call": packed}}:
            findings = detector.inspect_call(msgspec.convert(packed, Call), Context(host, "act", "missing", baseline))
            return {"Findings": [_in_bytes(finding, "") for finding in findings]}
        case "Report":
            return {"Figures": [*detector.report(Context(host, "write", "missing", baseline))]}
        case "Export":
            return {"Exported": _wire.as_json(detector.export(host))}
    raise NotImplementedError("the host sent an unknown task")


def _in_bytes(finding: Finding, text: str) -> Finding:
    span = finding.span
    if span and not 0 <= span.start <= span.end <= len(text):
        raise ValueError(f"{span} is outside the text")
    span = span and Span(len(text[: span.start].encode()), len(text[: span.end].encode()))
    return replace(finding, value=float(finding.value), span=span, details=_wire.as_json(finding.details))


def _schema(config: type[Any] | None) -> dict[str, Any]:
    if config is None:
        return {}
    (reference,), known = msgspec.json.schema_components([config])
    own = known.pop(reference["$ref"].rpartition("/")[2]) if "$ref" in reference else reference
    return {**own, "$defs": known}


def _config(config: type[Any] | None, settings: dict[str, Any]) -> Any:
    known = _schema(config).get("properties", {})
    if unknown := [key for key in settings if key not in known]:
        raise _BadSettings({"UnknownSetting": unknown[:1]})
    try:
        return None if config is None else msgspec.convert(settings, config)
    except msgspec.ValidationError as error:
        message, _, place = str(error).partition(" - at `$")
        path = [key for key in place.rstrip("`").replace("[", ".").replace("]", "").split(".") if key]
        raise _BadSettings({"Setting": {"path": path, "message": f"is not valid: {message}"}}) from None


def _pack_array(value: Any) -> Any:
    import numpy

    if isinstance(value, numpy.generic):
        return value.item()
    if not isinstance(value, numpy.ndarray):
        raise TypeError(f"a baseline cannot hold a `{type(value).__name__}`")
    numpy.save(packed := io.BytesIO(), value, allow_pickle=False)
    return msgspec.msgpack.Ext(_ARRAY, packed.getvalue())


def _unpack_baseline(packed: bytes, kind: Any) -> Any:
    import numpy

    def array(_: int, data: memoryview) -> Any:
        return numpy.load(io.BytesIO(data), allow_pickle=False)

    return msgspec.msgpack.decode(packed, type=kind, ext_hook=array, dec_hook=lambda _, value: value)


def load(name: str, path: Path, source: bytes) -> object:
    """Runs the very bytes whose hash the host has checked, as a module of their own."""
    module = types.ModuleType(f"_memsieve_detector_{uuid.uuid4().hex}")
    module.__file__ = str(path)
    # Dataclasses look their module up.
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec"), module.__dict__)  # noqa: S102
    for kind in vars(module).values():
        if isinstance(kind, type) and issubclass(kind, Detector) and getattr(kind, "NAME", None) == name:
            return Dispatcher(kind).serve
    raise LookupError(f"it has no detector `{name}`")
