"""Trains the model that skims every sentence, so that the first reader is spared the plainly harmless ones.

It learns the first reader's logits, and not the labels, since its one job is to foresee what that reader would say.
"""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

import labels
from adapter import Adapter
from corpus import KINDS, Example
from first_reader import ADAPTED, FirstReader

# Logits are divided by this, so that unlikely kinds count too.
SOFTNESS = 2.0
# The log-odds about which a sentence stops being plain. Errors near them matter most.
BORDER = -3.0


class Skimmer(Adapter):
    BASE = FirstReader.BASE
    REVISION = FirstReader.REVISION
    LAYERS = 2
    RANK = 64
    EPOCHS = 4
    LEARNING_RATE = 2e-3
    CLASSES = len(KINDS)
    # It is small enough for 32 bits, which processors without bfloat16 multiply far more quickly.
    FLOATS = torch.float32

    def cut_and_adapt(self) -> None:
        self.model.encoder.layer = self.model.encoder.layer[: self.LAYERS]
        for layer in range(self.LAYERS):
            for part in ADAPTED:
                self.adapt(f"encoder.layer.{layer}.{part}")

    def train(self, examples: list[Example], first_readers_logits: torch.Tensor) -> None:
        def loss_of(logits: torch.Tensor, batch: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
            wanted = first_readers_logits[batch]
            loss = cross_entropy(logits / SOFTNESS, (wanted / SOFTNESS).softmax(1))
            # Requests are out of place in outside text, and steering in any.
            for kind in ("request", "steering"):
                own, theirs = ((labels.odds_from(kind, one) - BORDER) / SOFTNESS for one in (logits, wanted))
                loss = loss + binary_cross_entropy_with_logits(own, theirs.sigmoid())
            return loss

        self.optimise(examples, loss_of)
