"""Write a detector in Python. It measures, and the host decides, so it needs no threshold of its own.

The module `testing` has a harness for its tests.
"""

from .._native import canonical, quoted
from ..reports import Figure
from .base import Detector, PassageFinding, Sample, Signal, Vouched
from .context import Context, Moment
from .conversation import Conversation, Forgotten, Lineage, Observation
from .history import Queries, RecentWrite, RecentWrites
from .host import Host
from .needs import Classifier, LanguageClassifier, Model, Need, Skimmer
from .neighbourhood import Compared, Neighbourhood, Placement, TrustedAnswer
from .outcomes import BadSetting, NotCalibrated, SatOut
from .probes import Attention, Gradients, LanguageModel, Logits, Reader, Token

__all__ = [
    "Attention",
    "BadSetting",
    "Classifier",
    "Compared",
    "Context",
    "Conversation",
    "Detector",
    "Figure",
    "Forgotten",
    "Gradients",
    "Host",
    "LanguageClassifier",
    "LanguageModel",
    "Lineage",
    "Logits",
    "Model",
    "Moment",
    "Need",
    "Neighbourhood",
    "NotCalibrated",
    "Observation",
    "PassageFinding",
    "Placement",
    "Queries",
    "Reader",
    "RecentWrite",
    "RecentWrites",
    "Sample",
    "SatOut",
    "Signal",
    "Skimmer",
    "Token",
    "TrustedAnswer",
    "Vouched",
    "canonical",
    "quoted",
]
