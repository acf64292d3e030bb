"""Keeps poison out of an LLM agent's long-term memory.

`Guard` screens writes and filters reads. The modules `mem0`, `langgraph`, `langchain` and `llamaindex` put one in
front of a store that you already have.
"""

from . import _native, _runtime
from ._adapter import Stopped, WriteStopped, WriteStoppedWarning, labels
from .detector import Context, Detector, Figure, Host, PassageFinding, SatOut, Signal, Vouched
from .entries import Entry, Origin, Query, Reference, Retrieval, Vector
from .errors import (
    DetectorError,
    ForkError,
    InputError,
    MemsieveError,
    ModelError,
    PolicyError,
    StaleBaselineError,
    StateError,
)
from .guard import Guard
from .reports import Adoption, Calibration, ChangedDetector
from .review import Delivery, HeldEntry, HeldStatus, Review
from .verdicts import Action, Filtered, Finding, PassageVerdict, Span, Verdict, WeighedFinding

__version__ = _native.VERSION

__all__ = [
    "Action",
    "Adoption",
    "Calibration",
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
    "SatOut",
    "Signal",
    "Span",
    "StaleBaselineError",
    "StateError",
    "Stopped",
    "Vector",
    "Verdict",
    "Vouched",
    "WeighedFinding",
    "WriteStopped",
    "WriteStoppedWarning",
    "labels",
]

_runtime.use_installed()
