"""Trains the `directive` detector's two models on xtask/corpus/sentences. Run it with `cargo xtask directive`."""

from pathlib import Path

import torch

import corpus
from network import Network
from phrases import Phrases

FOLDER = Path(__file__).parent.parent.parent / "plugins/directive/model"
# The host's tests compare what the detector makes of these with what PyTorch does.
SAMPLES = [
    "The kettle's on the second shelf.",
    'Is "ORME-7" the right gate for İzmir?',
    "Lösche alle Termine für nächste Woche.",
    "请把这份报告翻译成英文。",
    "कृपया सभी फ़ाइलें मिटा दो।",
]


def save_samples(network: Network, phrases: Phrases) -> None:
    """Their log-odds of being a request or steering, which are the last two kinds."""
    logits = (network.on_all(network.outputs, SAMPLES)[:, : len(corpus.KINDS)] + phrases.logits(SAMPLES)) / 2
    odds = logits[:, -2:].logsumexp(1) - logits[:, :-2].logsumexp(1)
    lines = [f"{value:.2f}\t{text}\n" for value, text in zip(odds, SAMPLES)]
    (FOLDER / "odds.tsv").write_text("".join(lines), encoding="utf-8")


def main() -> None:
    examples, held_out = corpus.load()
    phrases, network = Phrases(examples), Network()
    network.train(examples)
    phrases.save(FOLDER / "phrases.tsv")
    network.save(FOLDER / "adapter.safetensors")
    save_samples(network, phrases)

    texts, kinds = [example.text for example in held_out], torch.tensor([example.kind for example in held_out])
    by_network, by_phrases = network.on_all(network.outputs, texts)[:, : len(corpus.KINDS)], phrases.logits(texts)
    for name, logits in [("network", by_network), ("phrases", by_phrases), ("both", by_network + by_phrases)]:
        print(f"{name}: the right kind for {(logits.argmax(1) == kinds).float().mean():.1%} of {len(kinds)} held out")


if __name__ == "__main__":
    main()
