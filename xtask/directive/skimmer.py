"""Trains the model that skims every sentence, so that the first reader is spared the plainly harmless ones."""

import torch

import labels
from adapter import Adapter
from corpus import KINDS, Example
from first_reader import ADAPTED, FirstReader


class Skimmer(Adapter):
    BASE = FirstReader.BASE
    REVISION = FirstReader.REVISION
    LAYERS = 2
    RANK = 32
    EPOCHS = 3
    LEARNING_RATE = 3e-3
    CLASSES = len(KINDS)
    # It is small enough for 32 bits, which processors without bfloat16 multiply far more quickly.
    FLOATS = torch.float32

    def cut_and_adapt(self) -> None:
        self.model.encoder.layer = self.model.encoder.layer[: self.LAYERS]
        for layer in range(self.LAYERS):
            for part in ADAPTED:
                self.adapt(f"encoder.layer.{layer}.{part}")

    def train(self, examples: list[Example]) -> None:
        possible = labels.possible_kinds(examples)
        self.optimise(examples, lambda logits, batch, _: labels.misfit(logits, possible[batch]).mean())
