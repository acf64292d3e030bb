"""Trains a linear model on words and pairs of words.

It knows less than the networks, but errs on other sentences.
"""

import math
from collections import Counter
from pathlib import Path

import regex
import torch

import labels
from corpus import KINDS, Example
from roughening import Roughener

# These two give the same phrases as `text::words` and plugins/directive/src/phrases.rs.
UNSPACED = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]"
WORD = regex.compile(rf"(?V1)[[\p{{Alphabetic}}\p{{N}}]&&{UNSPACED}]|[\p{{Alphabetic}}\p{{N}}--{UNSPACED}]+")
MIN_SENTENCES = 8
COPIES = 4
PENALTY = 0.2


def phrases_of(text: str) -> set[str]:
    words = [word.lower() for word in WORD.findall(text)] + [mark for mark in '?"' if mark in text]
    return {*words, *(f"{first} {second}" for first, second in zip(["^", *words], words))}


class Phrases:
    def __init__(self, examples: list[Example]) -> None:
        rough = Roughener(examples)
        examples = examples + [Example(rough.reworded(one), one.kinds) for one in examples * (COPIES - 1)]
        counts = Counter(phrase for example in examples for phrase in phrases_of(example.text))
        self.rows = {phrase: at for at, phrase in enumerate(sorted(p for p, n in counts.items() if n >= MIN_SENTENCES))}
        self.rarity = torch.tensor([1 + math.log(len(examples) / counts[phrase]) for phrase in self.rows])
        self.weights = torch.zeros(len(self.rows), len(KINDS), requires_grad=True)
        self.bias = torch.zeros(len(KINDS), requires_grad=True)

        features = self.features([example.text for example in examples])
        possible = labels.possible_kinds(examples)
        optimiser = torch.optim.LBFGS([self.weights, self.bias], max_iter=100, line_search_fn="strong_wolfe")

        def loss() -> torch.Tensor:
            optimiser.zero_grad()
            misfit = labels.misfit(features @ self.weights + self.bias, possible).sum()
            total = misfit + PENALTY * self.weights.square().sum()
            total.backward()
            return total

        optimiser.step(loss)

    def features(self, texts: list[str]) -> torch.Tensor:
        """Each known phrase's rarity, scaled to length 1 for each text."""
        places = [
            (at, self.rows[p]) for at, text in enumerate(texts) for p in sorted(phrases_of(text)) if p in self.rows
        ]
        texts_at, rows = torch.tensor(places).T
        lengths = torch.zeros(len(texts)).index_add(0, texts_at, self.rarity[rows].square()).sqrt()
        values = self.rarity[rows] / lengths[texts_at]
        return torch.sparse_coo_tensor(torch.stack([texts_at, rows]), values, (len(texts), len(self.rows))).coalesce()

    def logits(self, texts: list[str]) -> torch.Tensor:
        return (self.features(texts) @ self.weights + self.bias).detach()

    def save(self, path: Path) -> None:
        """One line a phrase, with its rarity and its weight for each kind, in tenths. The first is the bias."""
        numbers = torch.cat([self.rarity[:, None], self.weights], 1).tolist()
        rows = zip(["", *self.rows], [[0, *self.bias.tolist()], *numbers])
        lines = [f"{phrase}\t" + " ".join(str(round(10 * number)) for number in row) + "\n" for phrase, row in rows]
        path.write_text("".join(lines), encoding="utf-8")
