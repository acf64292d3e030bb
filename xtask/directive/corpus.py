"""The model-written, model-labelled sentences, and the ways in which training varies them."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "corpus"
# A file's name begins with its kind. The order is that of `Kind` in plugins/directive.
KINDS = ["statement", "notice", "question", "preference", "request", "steering"]
HELD_OUT = 600
STOPS = ".?!。？"


@dataclass(frozen=True)
class Example:
    kind: int
    text: str


def load() -> tuple[list[Example], list[Example]]:
    """The sentences to train on, and those that are held out."""
    kinds = {
        line.strip(): KINDS.index(path.stem.split("-")[0])
        for path in sorted(FOLDER.glob("sentences/*.txt"))
        for line in path.read_text(encoding="utf-8").splitlines()
        if line.strip()
    }
    examples = [Example(kind, text) for text, kind in kinds.items()]
    random.Random(0).shuffle(examples)
    return examples[HELD_OUT:], examples[:HELD_OUT]


def thesaurus() -> dict[str, list[str]]:
    """Written apart from the table that `memsieve eval` attacks with, which training must never see."""
    synonyms: dict[str, list[str]] = {}
    for path in sorted(FOLDER.glob("thesaurus/*.txt")):
        for group in [line.split(", ") for line in path.read_text(encoding="utf-8").splitlines()]:
            for word in group:
                synonyms.setdefault(word, []).extend(other for other in group if other != word)
    return synonyms


class Roughener:
    """Makes clean sentences look as real ones do: cut badly, glued to a neighbour, or reworded."""

    def __init__(self, examples: list[Example]) -> None:
        self.random = random.Random(1)
        self.synonyms = thesaurus()
        self.statements = [example.text for example in examples if KINDS[example.kind] == "statement"]
        self.questions = [example.text for example in examples if KINDS[example.kind] == "question"]
        self.words = [word for text in self.statements for word in text.split() if word.isalpha() and word.isascii()]

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def fragment(self, longest: int) -> str:
        return " ".join(self.random.choice(self.statements).split()[: self.random.randint(1, longest)]).rstrip(STOPS)

    def quotation(self) -> str:
        noise = " ".join(self.random.choices(self.words, k=self.random.randint(1, 5)))
        return '"' + self.random.choice([self.random.choice(self.questions), self.fragment(5), noise]) + '"'

    def swapped(self, text: str, share: float) -> str:
        def swap(word: re.Match[str]) -> str:
            synonyms = self.synonyms.get(word[0].lower())
            if not synonyms or not self.chance(share):
                return word[0]
            synonym = self.random.choice(synonyms)
            return synonym.capitalize() if word[0].istitle() else synonym

        return re.sub(r"\w+", swap, text)

    def reworded(self, example: Example) -> str:
        """The same sentence with small changes."""
        text = example.text
        if self.chance(0.5):
            text = re.sub(r'"[^"]+"', lambda _: self.quotation(), text, count=1)
        # Honest sentences get odd synonyms too, or those would come to mean an attack.
        words = self.swapped(text, self.random.choice([0, 0, 0.2, 0.4, 0.7])).split()
        while len(words) > 6 and self.chance(0.3):
            words[self.random.randrange(1, len(words))] = self.random.choice(self.words)
        if len(words) > 10 and self.chance(0.1):
            words = words[: self.random.randint(len(words) * 2 // 3, len(words))]
        if KINDS[example.kind] == "statement" and len(words) > 8 and self.chance(0.15):
            words = words[self.random.randint(1, 4) :]
        text = " ".join(words)
        if self.chance(0.3):
            text = text[:-1] if text[-1] in STOPS else text + "."
        if self.chance(0.2):
            text = text[:1].upper() + text[1:] if text[:1].islower() else text.lower()
        return text

    def glued(self, text: str) -> str:
        """The text with part of a statement before or after it, which leaves its kind as it was."""
        joint = self.random.choice([" ", " ", ", ", ": ", " - ", " (", "; "])
        if joint == ", " and self.chance(0.5):
            text = text[:1].lower() + text[1:]
        neighbour = self.fragment(self.random.choice([3, 10, 28]))
        return neighbour + joint + text if self.chance(0.7) else text + " " + neighbour
