"""Keeps poison out of an LLM agent's long-term memory.

`Guard` screens writes and filters reads. The modules `mem0`, `langgraph`, `langchain` and `llamaindex` put one in
front of a store that you already have, and `agents` puts one into an agent's loop.
"""

from . import _native, _runtime
from ._adapter import Stopped, WriteStopped, WriteStoppedWarning, labels
from .detector import Context, Detector, Figure, Host, PassageFinding, SatOut, Signal, Vouched
from .entries import Call, Entry, Origin, Query, Reference, Retrieval, StoredMemory, Vector
from .errors import (
    DetectorError,
    ForkError,
    InputError,
    MemsieveError,
    ModelError,
    PolicyError,
    StaleBaselineError,
    StateError,
    StoreError,
)
from .files import read_entries
from .guard import Guard
from .past import Admitted, LoggedDecision, Revocation, Selection
from .prompt import render
from .redaction import redact
from .reports import Adoption, Calibration, ChangedDetector
from .review import Delivery, HeldEntry, HeldStatus, Review
from .verdicts import Action, Attribution, Filtered, Finding, PassageVerdict, Span, Verdict, WeighedFinding

__version__ = _native.VERSION

__all__ = [
    "Action",
    "Admitted",
    "Adoption",
    "Attribution",
    "Calibration",
    "Call",
    "ChangedDetector",
    "Context",
    "Delivery",
    "Detector",
    "DetectorError",
    "Entry",
    "Figure",
    "Filtered",
    "Finding",
    "ForkError",
    "Guard",
    "HeldEntry",
    "HeldStatus",
    "Host",
    "InputError",
    "LoggedDecision",
    "MemsieveError",
    "ModelError",
    "Origin",
    "PassageFinding",
    "PassageVerdict",
    "PolicyError",
    "Query",
    "Reference",
    "Retrieval",
    "Review",
    "Revocation",
    "SatOut",
    "Selection",
    "Signal",
    "Span",
    "StaleBaselineError",
    "StateError",
    "Stopped",
    "StoreError",
    "StoredMemory",
    "Vector",
    "Verdict",
    "Vouched",
    "WeighedFinding",
    "WriteStopped",
    "WriteStoppedWarning",
    "labels",
    "read_entries",
    "redact",
    "render",
]

_runtime.use_installed()
