"""What a detector declares, so that the host can have it ready."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Classifier:
    """The multilingual encoder with your adapter, for `Host.classify`. A detector may have one."""

    adapter: bytes = field(repr=False)
    """The bytes of a safetensors file. `docs/models.md` gives its layout."""


@dataclass(frozen=True)
class Skimmer:
    """The same encoder with a shallower adapter, for `Host.skim`. It says what is worth classifying."""

    adapter: bytes = field(repr=False)


@dataclass(frozen=True)
class LanguageClassifier:
    """The policy's `intent` model with your adapter, for `Host.classify_with_language_model`."""

    adapter: bytes = field(repr=False)


@dataclass(frozen=True)
class Model:
    """The ONNX model of this name under the policy's `[models.custom]`, for `Host.run_model`."""

    name: str


NamedNeed = Literal[
    "encoder",
    "retriever",
    "generator-tokenizer",
    "gradients",
    "language-model",
    "relevance",
    "reader",
    "entailment",
    "key",
    "neighbourhood",
    "conversation",
    "calls",
    "calibration",
]

Need = NamedNeed | Classifier | Skimmer | LanguageClassifier | Model
