"""Trains the reader of every sentence, on a multilingual encoder.

Besides a sentence's kind, the head learns to give a small copy of the whole encoder's embedding. The
detector gets a topic vector from the same pass, and the encoder forgets less of what it knew.
"""

import torch

import labels
from adapter import Adapter, Tokens
from corpus import KINDS, Example

ADAPTED = [
    "attention.self.query",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
]
TOPIC_WIDTH = 96
TOPIC_LOSS = 2.0


class FirstReader(Adapter):
    BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    LAYERS = 8
    RANK = 16
    EPOCHS = 4
    LEARNING_RATE = 2e-3
    CLASSES = len(KINDS)

    def __init__(self) -> None:
        super().__init__(further_outputs=TOPIC_WIDTH)

    def cut_and_adapt(self) -> None:
        self.model.encoder.layer = self.model.encoder.layer[: self.LAYERS]
        for layer in range(self.LAYERS):
            for part in ADAPTED:
                self.adapt(f"encoder.layer.{layer}.{part}")

    def embeddings(self, tokens: Tokens) -> torch.Tensor:
        states, mask = self.states(tokens)
        return torch.nn.functional.normalize((states * mask).sum(1))

    def train(self, examples: list[Example]) -> None:
        topics = self.on_all(self.embeddings, [example.text for example in examples])
        topics -= topics.mean(0)
        topics = topics @ torch.linalg.svd(topics, full_matrices=False).Vh[:TOPIC_WIDTH].T
        possible = labels.possible_kinds(examples)

        def loss_of(outputs: torch.Tensor, batch: torch.Tensor, is_alone: torch.Tensor) -> torch.Tensor:
            logits, topic = outputs.split([len(KINDS), TOPIC_WIDTH], 1)
            drift = (1 - torch.cosine_similarity(topic, topics[batch])) * is_alone
            return labels.misfit(logits, possible[batch]).mean() + TOPIC_LOSS * drift.mean()

        self.optimise(examples, loss_of)
