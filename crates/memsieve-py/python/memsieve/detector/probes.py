"""What the host's models reveal of their workings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..verdicts import Span

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    Floats = NDArray[numpy.float32]


@dataclass(frozen=True)
class Gradients:
    """The gradients of the encoder's loss on one window of text."""

    tokens: list[Span]
    """What each token stands for in the window. The spans of control tokens are empty."""
    input: Floats
    """The gradient at the input embeddings, with one row for each token."""
    last_layer: Floats
    """The gradient at the weights of the last layer's last linear map."""


@dataclass(frozen=True)
class Token:
    """One of the language model's tokens."""

    id: int
    span: Span


@dataclass(frozen=True)
class Logits:
    """The mean and the highest value of each of an adapter's outputs, over the tokens of one text."""

    mean: Floats
    peak: Floats


@dataclass(frozen=True)
class Reader:
    """Whose attention to the passages is measured: that of a question's tokens, averaged."""

    question: str
    is_answered: bool = False
    """Whether the model answers the question. The tokens of its answer are then summed instead."""


@dataclass(frozen=True)
class Attention:
    """The attention that one reader paid to one passage."""

    tokens: list[Span]
    weights: Floats
    """One row for each head, and one column for each token."""


@dataclass(frozen=True)
class LanguageModel:
    """The language model's shape and identity."""

    layers: int
    heads: int
    """The number of attention heads in each layer."""
    weights: list[str]
    """The SHA-256 of each file of its weights."""
