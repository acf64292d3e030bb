"""Write a detector in Python. It measures, and the host decides, so it needs no threshold of its own."""

from ..reports import Figure
from .base import Detector, Need, PassageFinding, Signal, Vouched
from .context import Context, Host, SatOut

__all__ = ["Context", "Detector", "Figure", "Host", "Need", "PassageFinding", "SatOut", "Signal", "Vouched"]
