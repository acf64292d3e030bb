"""Labels as tensors, and the loss that all readers share."""

import math

import torch

from corpus import CONSEQUENCES, KINDS, Example

NO_CONSEQUENCE = -100


def possible_kinds(examples: list[Example]) -> torch.Tensor:
    return torch.tensor([[kind in example.kinds for kind in KINDS] for example in examples])


def consequences(examples: list[Example]) -> torch.Tensor:
    return torch.tensor(
        [CONSEQUENCES.index(one.consequence) if one.consequence else NO_CONSEQUENCE for one in examples]
    )


def misfit(logits: torch.Tensor, possible: torch.Tensor) -> torch.Tensor:
    """For each sentence, the negative logarithm of the chance that the logits give to its possible kinds."""
    return logits.logsumexp(1) - logits.masked_fill(~possible, -math.inf).logsumexp(1)


def odds_from(kind: str, logits: torch.Tensor) -> torch.Tensor:
    """The log-odds of this kind or a later one."""
    first = KINDS.index(kind)
    return logits[:, first:].logsumexp(1) - logits[:, :first].logsumexp(1)
