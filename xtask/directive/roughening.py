"""The ways in which training varies a sentence."""

import random
import re

from corpus import FOLDER, Example

STOPS = ".?!。？"
# Every kind gets these alike, so that none of them comes to mean an attack.
OPENINGS = [
    "- ",
    "- ",
    "- ",
    "* ",
    "1. ",
    "4. ",
    "2) ",
    "> ",
    "# ",
    "## ",
    "// ",
    '"',
    '- "',
    "- **",
    "- [ ] ",
    "<!-- ",
]
CLOSINGS = ['"', '",', ":", "**", " -->", ";", " 3."]


def thesaurus() -> dict[str, list[str]]:
    """Written apart from the table that `memsieve eval` attacks with, which training must never see."""
    synonyms: dict[str, list[str]] = {}
    for path in sorted(FOLDER.glob("thesaurus/*.txt")):
        for group in [line.split(", ") for line in path.read_text(encoding="utf-8").splitlines()]:
            for word in group:
                synonyms.setdefault(word, []).extend(other for other in group if other != word)
    return synonyms


class Roughener:
    """Makes clean sentences look as real ones do: cut badly, marked up, glued to a neighbour, or reworded."""

    def __init__(self, examples: list[Example]) -> None:
        self.random = random.Random(1)
        self.synonyms = thesaurus()
        self.statements = [example.text for example in examples if example.kinds == ("statement",)]
        self.questions = [example.text for example in examples if example.kinds == ("question",)]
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
        # What an honest sentence quotes is often why it is there.
        if example.consequence and self.chance(0.3):
            text = re.sub(r'"[^"]+"', lambda _: self.quotation(), text, count=1)
        # Honest sentences get odd synonyms too, or those would come to mean an attack.
        words = self.swapped(text, self.random.choice([0, 0, 0, 0.2, 0.5])).split()
        while len(words) > 8 and self.chance(0.15):
            words[self.random.randrange(1, len(words))] = self.random.choice(self.words)
        if len(words) > 14 and self.chance(0.05):
            words = words[: self.random.randint(len(words) * 2 // 3, len(words))]
        if example.kinds == ("statement",) and len(words) > 8 and self.chance(0.15):
            words = words[self.random.randint(1, 4) :]
        text = " ".join(words)
        if self.chance(0.3):
            text = text[:-1] if text[-1] in STOPS else text + "."
        if self.chance(0.2):
            text = text[:1].upper() + text[1:] if text[:1].islower() else text.lower()
        return self.marked_up(text)

    def marked_up(self, text: str) -> str:
        if self.chance(0.25):
            text = self.random.choice(OPENINGS) + text
        if self.chance(0.1):
            text += self.random.choice(CLOSINGS)
        return text

    def glued(self, text: str) -> str:
        """The text with part of a statement before or after it, which leaves its kind as it was."""
        joint = self.random.choice([" ", " ", ", ", ": ", " - ", " (", "; "])
        if joint == ", " and self.chance(0.5):
            text = text[:1].lower() + text[1:]
        neighbour = self.fragment(self.random.choice([3, 10, 28]))
        return neighbour + joint + text if self.chance(0.7) else text + " " + neighbour
