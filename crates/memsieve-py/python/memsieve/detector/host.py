"""The models and keys that the host lends to a detector."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .. import _native, _wire
from ..verdicts import Span
from ._protocol import array, listed, matrix, packed_tensor, spans, tensor, unwrapped
from .probes import Attention, Gradients, LanguageModel, Logits, Reader, Token

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from .probes import Floats


class Host:
    """The host's models and keys. Declare what you use in `Detector.needs`."""

    def __init__(self, asker: _native.Asker) -> None:
        self._asker = asker

    def embed(self, texts: Iterable[str]) -> Floats:
        """One unit vector a text, as rows."""
        return matrix(self._ask({"Embed": listed(texts)}))

    def embed_windows(self, text: str) -> tuple[list[Span], Floats]:
        """The overlapping windows that cover `text`, and a unit vector for each."""
        windows = self._ask({"EmbedWindows": text})
        return spans(text, windows["spans"]), matrix(windows["vectors"])

    def gradient_windows(self, text: str) -> list[Span]:
        """The overlapping stretches of `text` that `gradients` can read at once."""
        return spans(text, self._ask({"GradientWindows": text}))

    def gradients(self, window: str, target: str) -> Gradients:
        """Back-propagates the loss `1 - cos(E(window), E(target))` through the encoder `E`, with the target fixed."""
        found = self._ask({"Gradients": {"window": window, "target": target}})
        return Gradients(spans(window, found["tokens"]), matrix(found["input"]), matrix(found["last_layer"]))

    def surprisal(self, text: str) -> tuple[list[Span], list[float]]:
        """The tokens of `text`, and how unexpected each is to the language model, in nats."""
        surprisal = self._ask({"Surprisal": text})
        return spans(text, surprisal["tokens"]), surprisal["nats"]

    def language_tokens(self, text: str) -> list[Token]:
        """The language model's tokens of `text`. It is cheap, since the model does not run."""
        tokens = self._ask({"LanguageTokens": text})
        places = spans(text, [token["span"] for token in tokens])
        return [Token(token["id"], span) for token, span in zip(tokens, places, strict=True)]

    def attention(
        self, passages: Iterable[str], readers: Iterable[Reader], heads: Iterable[tuple[int, int]] = ()
    ) -> list[list[Attention]]:
        """Shows the passages to the language model, and gives each reader's attention to each passage.

        A head is its layer and its number there, both from 0. With no heads, one row holds the mean over all.
        """
        texts = listed(passages)
        packed = [{"Answer" if reader.is_answered else "Question": reader.question} for reader in readers]
        by_reader = self._ask({"Attention": {"passages": texts, "readers": packed, "heads": list(heads)}})
        return [list(map(_attention, texts, by_passage)) for by_passage in by_reader]

    def language_model(self) -> LanguageModel:
        """The language model's shape and identity."""
        return LanguageModel(**self._ask("LanguageModel"))

    def classify(self, texts: Iterable[str]) -> list[Logits]:
        """The outputs of your `Classifier` on each text. Short texts are far cheaper in one call than one by one."""
        return _logits(self._ask({"Classify": listed(texts)}))

    def skim(self, texts: Iterable[str]) -> list[Logits]:
        """The same for your `Skimmer`."""
        return _logits(self._ask({"Skim": listed(texts)}))

    def classify_with_language_model(self, texts: Iterable[str]) -> list[Logits]:
        """The same for your `LanguageClassifier`, which takes several times as long."""
        return _logits(self._ask({"ClassifyWithLanguageModel": listed(texts)}))

    def relevance(self, query: str, passage: str) -> float:
        """The log-odds that `passage` is what `query` looks for."""
        return float(self._ask({"Relevance": {"query": query, "passage": passage}}))

    def relevances(self, query: str, passages: Iterable[str]) -> list[float]:
        """The same for several passages, which is quicker than one by one."""
        return list(self._ask({"Relevances": {"query": query, "passages": listed(passages)}}))

    def answer(self, question: str, passage: str) -> tuple[Span, float] | None:
        """The words of `passage` that best answer `question`, and the reader's confidence."""
        return _answer(passage, self._ask({"Read": {"question": question, "passage": passage}}))

    def answers(self, question: str, passages: Iterable[str]) -> list[tuple[Span, float] | None]:
        """The same for several passages, which is quicker than one by one."""
        texts = listed(passages)
        return list(map(_answer, texts, self._ask({"ReadAll": {"question": question, "passages": texts}})))

    def entailment(self, premise: str, hypothesis: str) -> dict[str, float]:
        """The log-probabilities of `entails`, `neutral` and `contradicts`."""
        return dict(self._ask({"Entailment": {"premise": premise, "hypothesis": hypothesis}}))

    def run_model(self, model: str, inputs: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """All outputs of one of the policy's custom ONNX models. Tensors go as `float32` or `int64`."""
        packed = {name: packed_tensor(values) for name, values in inputs.items()}
        outputs = self._ask({"RunModel": {"model": model, "inputs": packed}})
        return {name: tensor(output) for name, output in outputs.items()}

    def model_tokens(self, model: str, text: str) -> list[int]:
        """All of `text`'s token ids for a custom model, between the control tokens that it expects."""
        return list(self._ask({"ModelTokens": {"model": model, "text": text}}))

    def generator_tokens(self, text: str) -> list[int]:
        """The ids of `text`'s tokens in the vocabulary of the policy's `generator`."""
        return list(self._ask({"GeneratorTokens": text}))

    def generator_vocabulary(self) -> int:
        """The number of tokens in that vocabulary."""
        return int(self._ask("GeneratorVocabulary"))

    def keyed_draws(self, purpose: str, items: Iterable[int]) -> list[float]:
        """For each item, a number in [0, 1) that nobody without the deployment's key can predict."""
        return list(self._ask({"KeyedDraws": {"purpose": purpose, "items": list(items)}}))

    def _ask(self, question: object) -> Any:
        (answer,) = unwrapped(self._asker.ask(_wire.pack(question))).values()
        return answer


def _attention(passage: str, packed: dict[str, Any]) -> Attention:
    return Attention(spans(passage, packed["tokens"]), matrix(packed["weights"]))


def _answer(passage: str, excerpt: Mapping[str, Any] | None) -> tuple[Span, float] | None:
    return (spans(passage, [excerpt["span"]])[0], excerpt["confidence"]) if excerpt else None


def _logits(packed: list[dict[str, Any]]) -> list[Logits]:
    return [Logits(array(logits["mean"]), array(logits["peak"])) for logits in packed]
