"""Trains the adapter: low-rank changes to the first layers of a multilingual encoder, and a head.

Besides a sentence's kind, the head learns to give a small copy of the whole encoder's embedding. The
detector gets a topic vector from the same pass, and the encoder forgets less of what it knew.
"""

import hashlib
import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import safetensors.torch
import torch
import transformers
from huggingface_hub import hf_hub_download

from corpus import KINDS, Example, Roughener

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
ADAPTED = [
    "attention.self.query",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
]
LAYERS, RANK, TOPIC_WIDTH = 8, 8, 96
EPOCHS, BATCH, LEARNING_RATE = 5, 32, 2e-3
GLUED_SHARE = 0.3
TOPIC_LOSS = 2.0

Tokens = list[list[int]]


class Network:
    def __init__(self) -> None:
        torch.manual_seed(0)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(BASE, revision=REVISION)
        self.encoder = transformers.AutoModel.from_pretrained(BASE, revision=REVISION, add_pooling_layer=False)
        self.encoder.bfloat16().eval().requires_grad_(False)
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, 2 * len(KINDS) + TOPIC_WIDTH)
        self.trained = {"head.weight": self.head.weight, "head.bias": self.head.bias}

    def tokens(self, texts: list[str]) -> Tokens:
        return list(self.tokenizer(texts, truncation=True, max_length=128).input_ids)

    def states(self, tokens: Tokens) -> tuple[torch.Tensor, torch.Tensor]:
        padded = self.tokenizer.pad({"input_ids": tokens}, return_tensors="pt")
        return self.encoder(**padded).last_hidden_state.float(), padded.attention_mask[..., None]

    def embeddings(self, tokens: Tokens) -> torch.Tensor:
        states, mask = self.states(tokens)
        return torch.nn.functional.normalize((states * mask).sum(1))

    def outputs(self, tokens: Tokens) -> torch.Tensor:
        """The logit of each kind, then the topic. The maximum lets a few words of a long sentence decide."""
        states, mask = self.states(tokens)
        outputs, kinds = self.head(states), len(KINDS)
        mean, peak = (outputs * mask).sum(1) / mask.sum(1), outputs.masked_fill(mask == 0, -math.inf).amax(1)
        return torch.cat([mean[:, :kinds] + peak[:, kinds : 2 * kinds], mean[:, 2 * kinds :]], 1)

    def on_all(self, compute: Callable[[Tokens], torch.Tensor], texts: list[str]) -> torch.Tensor:
        tokens = self.tokens(texts)
        order = torch.tensor([len(ids) for ids in tokens]).argsort(stable=True)
        with torch.no_grad():
            return torch.cat([compute([tokens[at] for at in batch]) for batch in order.split(64)])[order.argsort()]

    def adapt(self, name: str) -> None:
        linear = self.encoder.get_submodule(name)
        down = torch.nn.Parameter(torch.randn(RANK, linear.in_features) / linear.in_features**0.5)
        up = torch.nn.Parameter(torch.zeros(linear.out_features, RANK))
        linear.register_forward_hook(lambda _, inputs, output: output + inputs[0] @ down.T.bfloat16() @ up.T.bfloat16())
        self.trained |= {f"{name}.weight.down": down, f"{name}.weight.up": up}

    def train(self, examples: list[Example]) -> None:
        topics = self.on_all(self.embeddings, [example.text for example in examples])
        topics -= topics.mean(0)
        topics = topics @ torch.linalg.svd(topics, full_matrices=False).Vh[:TOPIC_WIDTH].T
        kinds = torch.tensor([example.kind for example in examples])

        self.encoder.encoder.layer = self.encoder.encoder.layer[:LAYERS]
        for name in [f"encoder.layer.{layer}.{part}" for layer in range(LAYERS) for part in ADAPTED]:
            self.adapt(name)
        optimiser = torch.optim.AdamW(self.trained.values(), LEARNING_RATE, weight_decay=0.05)
        steps = EPOCHS * math.ceil(len(examples) / BATCH)
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
        roughener = Roughener(examples)
        for epoch in range(EPOCHS):
            for batch, tokens, is_alone in self.batches(examples, roughener):
                logits, topic = self.outputs(tokens).split([len(KINDS), TOPIC_WIDTH], 1)
                drift = (1 - torch.cosine_similarity(topic, topics[batch])) * is_alone
                loss = torch.nn.functional.cross_entropy(logits, kinds[batch]) + TOPIC_LOSS * drift.mean()
                optimiser.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(self.trained.values(), 1)
                optimiser.step()
                schedule.step()
            print(f"epoch {epoch + 1} of {EPOCHS}", flush=True)

    def batches(self, examples: list[Example], rough: Roughener) -> Iterator[tuple[torch.Tensor, Tokens, torch.Tensor]]:
        """Batches of about equal length, in random order."""
        is_alone = torch.rand(len(examples)) > GLUED_SHARE
        texts = [rough.reworded(example) for example in examples]
        tokens = self.tokens([text if alone else rough.glued(text) for text, alone in zip(texts, is_alone)])
        lengths = torch.tensor([len(ids) for ids in tokens])
        pools = torch.randperm(len(examples)).split(12 * BATCH)
        batches = [batch for pool in pools for batch in pool[lengths[pool].argsort(stable=True)].split(BATCH)]
        rough.random.shuffle(batches)
        return ((batch, [tokens[at] for at in batch], is_alone[batch]) for batch in batches)

    def save(self, path: Path) -> None:
        weights = Path(hf_hub_download(BASE, "model.safetensors", revision=REVISION)).read_bytes()
        about = {"base": BASE, "base_sha256": hashlib.sha256(weights).hexdigest(), "layers": json.dumps(LAYERS)}
        path.write_bytes(safetensors.torch.save({name: part.data.half() for name, part in self.trained.items()}, about))
