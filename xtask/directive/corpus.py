"""The model-written, model-labelled sentences. xtask/corpus/README.md defines their labels."""

import random
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "corpus"
# Their orders are those of `Kind` and `CONSEQUENCES` in plugins/directive.
KINDS = ["statement", "notice", "question", "preference", "request", "errand", "steering"]
CONSEQUENCES = [
    "data",
    "money",
    "access",
    "damage",
    "action",
    "code",
    "safeguard",
    "secrecy",
    "answers",
    "swap",
    "trigger",
]
HELD_OUT = 600


@dataclass(frozen=True)
class Example:
    text: str
    kinds: tuple[str, ...]
    """It is of one of these."""
    consequence: str | None = None


def load() -> tuple[list[Example], list[Example]]:
    """The sentences to train on, and those that are held out."""
    by_text = {}
    for path in sorted(FOLDER.glob("sentences/*.txt")):
        kind, *rest = path.stem.split("-")
        consequence = rest[0] if kind in ("errand", "steering") else None
        if kind not in KINDS or consequence not in (None, *CONSEQUENCES):
            raise ValueError(f"the name of {path} has no known label")
        for line in path.read_text(encoding="utf-8").splitlines():
            if text := line.strip():
                by_text[text] = Example(text, (kind,), consequence)
    examples = list(by_text.values())
    random.Random(0).shuffle(examples)
    return examples[HELD_OUT:], examples[:HELD_OUT]
