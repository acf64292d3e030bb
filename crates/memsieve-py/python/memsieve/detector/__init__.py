"""Write a detector in Python. It measures, and the host decides, so it needs no threshold of its own."""

from .._native import canonical
from ..reports import Figure
from .base import Detector, Need, PassageFinding, Signal, Vouched
from .context import Context, Host, SatOut
from .conversation import Conversation, Forgotten, Lineage, Observation

__all__ = [
    "Context",
    "Conversation",
    "Detector",
    "Figure",
    "Forgotten",
    "Host",
    "Lineage",
    "Need",
    "Observation",
    "PassageFinding",
    "SatOut",
    "Signal",
    "Vouched",
    "canonical",
]
