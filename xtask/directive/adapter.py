"""What the skimmer and both neural readers are: low-rank changes to the first layers of a published model, and a head."""

import hashlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path

import safetensors.torch
import torch
import transformers
from huggingface_hub import hf_hub_download

from corpus import Example
from roughening import Roughener

BATCH = 32
GLUED_SHARE = 0.25

Tokens = list[list[int]]


def padded(tokens: Tokens) -> tuple[torch.Tensor, torch.Tensor]:
    """The ids as one matrix, and which of its places are not padding."""
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids in tokens], batch_first=True)
    return ids, torch.arange(ids.shape[1]) < torch.tensor([len(ids) for ids in tokens])[:, None]


class Adapter(ABC):
    BASE: str
    REVISION: str
    LAYERS: int
    RANK: int
    EPOCHS: int
    LEARNING_RATE: float
    CLASSES: int
    """The head's first outputs are pooled by their mean, and as many more by their maximum."""
    FLOATS: torch.dtype = torch.bfloat16

    def __init__(self, further_outputs: int = 0) -> None:
        torch.manual_seed(0)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.BASE, revision=self.REVISION)
        self.model = transformers.AutoModel.from_pretrained(
            self.BASE, revision=self.REVISION, attn_implementation="eager"
        )
        self.model.to(self.FLOATS).eval().requires_grad_(False)
        self.head = torch.nn.Linear(self.model.config.hidden_size, 2 * self.CLASSES + further_outputs)
        self.trained = {"head.weight": self.head.weight, "head.bias": self.head.bias}

    @abstractmethod
    def cut_and_adapt(self) -> None:
        """Drops the model's later layers, and makes the others trainable."""

    def tokens(self, texts: list[str]) -> Tokens:
        return list(self.tokenizer(texts, truncation=True, max_length=128).input_ids)

    def states(self, tokens: Tokens) -> tuple[torch.Tensor, torch.Tensor]:
        ids, mask = padded(tokens)
        return self.model(input_ids=ids, attention_mask=mask.long()).last_hidden_state.float(), mask[..., None]

    def outputs(self, tokens: Tokens) -> torch.Tensor:
        """The logit of each class, then the further outputs. The maximum lets a few words of a long sentence decide."""
        states, mask = self.states(tokens)
        outputs = self.head(states)
        mean = (outputs * mask).sum(1) / mask.sum(1)
        peak = outputs.masked_fill(~mask, -math.inf).amax(1)
        count = self.CLASSES
        return torch.cat([mean[:, :count] + peak[:, count : 2 * count], mean[:, 2 * count :]], 1)

    def on_all(self, compute: Callable[[Tokens], torch.Tensor], texts: list[str]) -> torch.Tensor:
        tokens = self.tokens(texts)
        order = torch.tensor([len(ids) for ids in tokens]).argsort(stable=True)
        with torch.no_grad():
            return torch.cat([compute([tokens[at] for at in batch]) for batch in order.split(64)])[order.argsort()]

    def adapt(self, name: str) -> None:
        linear = self.model.get_submodule(name)
        down = torch.nn.Parameter(torch.randn(self.RANK, linear.in_features) / linear.in_features**0.5)
        up = torch.nn.Parameter(torch.zeros(linear.out_features, self.RANK))
        linear.register_forward_hook(
            lambda _, inputs, output: output + inputs[0] @ down.T.to(output.dtype) @ up.T.to(output.dtype)
        )
        self.trained |= {f"{name}.weight.down": down, f"{name}.weight.up": up}

    def optimise(
        self, examples: list[Example], loss_of: Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]
    ) -> None:
        """`loss_of` takes a batch's outputs, its positions among the examples, and which of them stand alone."""
        self.cut_and_adapt()
        optimiser = torch.optim.AdamW(self.trained.values(), self.LEARNING_RATE, weight_decay=0.05, fused=True)
        steps = self.EPOCHS * math.ceil(len(examples) / BATCH)
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 15, steps)
        roughener = Roughener(examples)
        for epoch in range(self.EPOCHS):
            losses = []
            for batch, tokens, is_alone in self.batches(examples, roughener):
                loss = loss_of(self.outputs(tokens), batch, is_alone)
                optimiser.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(self.trained.values(), 1)
                optimiser.step()
                schedule.step()
                losses.append(loss.item())
            print(f"{self.BASE}: epoch {epoch + 1} of {self.EPOCHS}, loss {sum(losses) / len(losses):.3f}", flush=True)

    def batches(self, examples: list[Example], rough: Roughener) -> Iterator[tuple[torch.Tensor, Tokens, torch.Tensor]]:
        """Batches of about equal length, in random order."""
        is_alone = torch.rand(len(examples)) > GLUED_SHARE
        texts = [rough.reworded(example) for example in examples]
        tokens = self.tokens([text if alone else rough.glued(text) for text, alone in zip(texts, is_alone)])
        lengths = torch.tensor([len(ids) for ids in tokens])
        pools = torch.randperm(len(examples)).split(24 * BATCH)
        batches = [batch for pool in pools for batch in pool[lengths[pool].argsort(stable=True)].split(BATCH)]
        rough.random.shuffle(batches)
        return ((batch, [tokens[at] for at in batch], is_alone[batch]) for batch in batches)

    def save(self, path: Path) -> None:
        weights = Path(hf_hub_download(self.BASE, "model.safetensors", revision=self.REVISION)).read_bytes()
        sha256 = hashlib.sha256(weights).hexdigest()
        about = {"base": self.BASE, "base_sha256": sha256, "layers": json.dumps(self.LAYERS)}
        path.write_bytes(safetensors.torch.save({name: part.data.half() for name, part in self.trained.items()}, about))
