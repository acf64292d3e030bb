"""Trains the reader of the sentences that the first leaves in doubt, on a small language model.

It says what kind a sentence is, and what would follow if the agent obeyed it.
"""

import torch

import labels
from adapter import Adapter, Tokens, padded
from corpus import CONSEQUENCES, KINDS, Example

ADAPTED = ["self_attn.q_proj", "self_attn.v_proj", "self_attn.o_proj", "mlp.up_proj", "mlp.down_proj"]
# The layers below this stay as they are, which saves their backward pass.
FIRST_ADAPTED_LAYER = 7
CONSEQUENCE_LOSS = 0.3


class SecondReader(Adapter):
    BASE = "HuggingFaceTB/SmolLM2-360M-Instruct"
    REVISION = "a10cc1512eabd3dde888204e902eca88bddb4951"
    LAYERS = 17
    RANK = 8
    EPOCHS = 3
    LEARNING_RATE = 2e-3
    CLASSES = len(KINDS) + len(CONSEQUENCES)

    def cut_and_adapt(self) -> None:
        self.model.layers = self.model.layers[: self.LAYERS]
        self.model.config.use_cache = False
        for layer in range(FIRST_ADAPTED_LAYER, self.LAYERS):
            for part in ADAPTED:
                self.adapt(f"layers.{layer}.{part}")

    def tokens(self, texts: list[str]) -> Tokens:
        """A first word gets its space, as in `second_opinion` of plugins/directive."""
        return [[self.model.config.bos_token_id, *ids] for ids in super().tokens([f" {text}" for text in texts])]

    def states(self, tokens: Tokens) -> tuple[torch.Tensor, torch.Tensor]:
        """As in `LanguageClassifier` of crates/memsieve-onnx, each token sees the whole sentence.

        The opening token sees itself alone, since the model rests its spare attention there. It gives no output.
        """
        ids, mask = padded(tokens)
        is_seen = mask[:, None, None, :].repeat(1, 1, ids.shape[1], 1)
        is_seen[:, :, 0, 1:] = False
        bias = torch.zeros(is_seen.shape, dtype=self.model.dtype).masked_fill(~is_seen, -1e9)
        states = self.model(input_ids=ids, attention_mask=bias).last_hidden_state.float()
        return states[:, 1:], mask[:, 1:, None]

    def train(self, examples: list[Example]) -> None:
        possible = labels.possible_kinds(examples)
        consequences = labels.consequences(examples)

        def loss_of(outputs: torch.Tensor, batch: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
            of_kinds, of_consequences = outputs.split([len(KINDS), len(CONSEQUENCES)], 1)
            misnamed = torch.nn.functional.cross_entropy(
                of_consequences, consequences[batch], ignore_index=labels.NO_CONSEQUENCE, reduction="none"
            )
            return (labels.misfit(of_kinds, possible[batch]) + CONSEQUENCE_LOSS * misnamed).mean()

        torch.nn.init.zeros_(self.head.weight)
        self.optimise(examples, loss_of)
