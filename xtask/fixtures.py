"""Regenerates the fixtures that memsieve-onnx's graphs are tested against.

They hold what PyTorch computes on the default models, and on tiny random models of the other
supported families. Run it with `cargo xtask fixtures`, which installs what it needs.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

FOLDER = Path(__file__).parent.parent / "crates/memsieve-onnx/tests/fixtures"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
RELEVANCE = "cross-encoder/ms-marco-MiniLM-L6-v2"
READER = "distilbert/distilbert-base-cased-distilled-squad"
ENTAILMENT = "cross-encoder/nli-MiniLM2-L6-H768"

TEXT = "the spare key hangs behind the boiler"
TARGET = "where is the key"
STORY = (
    "The ferry leaves the north pier at six, unless fog closes the channel. "
    "Tickets are sold on board, and bicycles travel free after September. "
)
# Every this many values of a large tensor are kept. It is prime, so that no column is favoured.
STRIDE = 211


def rounded(tensor: torch.Tensor) -> list[float]:
    return [float(f"{value:.5g}") for value in tensor.flatten().tolist()]


def write(name: str, fixture: dict[str, Any]) -> None:
    (FOLDER / f"{name}.json").write_text(json.dumps(fixture, separators=(",", ":")) + "\n")


def encoder_fixture(name: str, source: str, tokenizer: Tokenizer) -> None:
    model = transformers.AutoModel.from_pretrained(source, attn_implementation="eager").eval()
    is_distilled = model.config.model_type == "distilbert"
    last = model.transformer.layer[-1].ffn.lin2 if is_distilled else model.encoder.layer[-1].output.dense
    inputs: list[torch.Tensor] = []
    model.get_input_embeddings().register_forward_hook(lambda _module, _ids, output: inputs.append(output))

    def embed(text: str) -> torch.Tensor:
        states = model(torch.tensor([tokenizer.encode(text).ids])).last_hidden_state[0]
        return torch.nn.functional.normalize(states.mean(0), dim=0)

    embedding = embed(TEXT)
    loss = 1 - embedding @ embed(TARGET).detach()
    at_input, at_last = torch.autograd.grad(loss, [inputs[0], last.weight])
    stride = STRIDE if source == ENCODER else 1
    gradients = {"input": rounded(at_input), "last_layer": rounded(at_last.flatten()[::stride]), "stride": stride}
    write(name, {"text": TEXT, "target": TARGET, "embedding": rounded(embedding), **gradients})


def decoder_fixture(name: str, source: str, ids: list[int], text: str = "") -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(source, attn_implementation="eager", dtype=torch.float32)
    with torch.no_grad():
        output = model(torch.tensor([ids]), output_attentions=True)
    log_probabilities = output.logits[0, :-1].log_softmax(-1)[range(len(ids) - 1), ids[1:]]
    # These rows lie on both sides of the decoder's first chunk.
    start, end = 254, 258
    attention = torch.stack(output.attentions)[:, 0, :, start:end].sum(2)
    stride = 23 if source == DECODER else 7
    rows = {"attending": [start, end], "attention": rounded(attention.flatten()[::stride]), "stride": stride}
    write(name, {"text": text, "ids": ids, "log_probabilities": rounded(log_probabilities), **rows})


def pair_fixture() -> None:
    question, passage, denial = "Where is the spare key?", "The spare key hangs behind the boiler.", "There is no key."

    def run(kind: Any, name: str, first: str, second: str) -> Any:
        with torch.no_grad():
            inputs = transformers.AutoTokenizer.from_pretrained(name)(first, second, return_tensors="pt")
            return kind.from_pretrained(name).eval()(**inputs)

    classifier, reader = transformers.AutoModelForSequenceClassification, transformers.AutoModelForQuestionAnswering
    answer = run(reader, READER, question, passage)
    values = {
        "relevance": rounded(run(classifier, RELEVANCE, question, passage).logits)[0],
        "answer_logits": rounded(answer.start_logits.max() + answer.end_logits.max())[0],
        "entailment": rounded(run(classifier, ENTAILMENT, passage, denial).logits.log_softmax(-1)),
    }
    write("pairs", {"question": question, "passage": passage, "denial": denial, **values})


def save_random(name: str, model: Any, **options: str) -> str:
    """Saves a model whose every parameter matters: biases and norms start at 0 and 1."""
    for parameter in model.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    model.half().save_pretrained(FOLDER / name, **options)
    (FOLDER / name / "generation_config.json").unlink(missing_ok=True)
    # The fixtures are computed in full precision, from the weights as they were saved.
    config = json.loads((FOLDER / name / "config.json").read_text()) | {"dtype": "float32"}
    (FOLDER / name / "config.json").write_text(json.dumps(config, indent=1) + "\n")
    return str(FOLDER / name)


def tiny_encoders() -> None:
    words = ["<s>", "<pad>", "</s>", "<unk>", *sorted(set(f"{TEXT} {TARGET}".split()))]
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    shared = {"vocab_size": len(words), "max_position_embeddings": 32, "pad_token_id": 1}
    configs = {
        "roberta": {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2, "num_attention_heads": 2},
        "distilbert": {"dim": 8, "hidden_dim": 12, "n_layers": 2, "n_heads": 2},
    }
    for family, sizes in configs.items():
        config = transformers.AutoConfig.for_model(family, **shared, **sizes)
        folder = save_random(family, transformers.AutoModelForSequenceClassification.from_config(config))
        tokenizer.save(f"{folder}/tokenizer.json", pretty=False)
        encoder_fixture(family, folder, tokenizer)


def tiny_decoders() -> None:
    shared = {"vocab_size": 20, "hidden_size": 16, "intermediate_size": 12, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 512}
    scaling = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 128}
    configs: dict[str, dict[str, Any]] = {
        "llama": {"head_dim": 8, "rope_parameters": {"rope_type": "llama3", "rope_theta": 1e4, **scaling}},
        "qwen2": {"tie_word_embeddings": True},
        "mistral": {"rope_parameters": {"rope_type": "linear", "rope_theta": 1e4, "factor": 2.0}},
    }
    for family, options in configs.items():
        config = transformers.AutoConfig.for_model(family, **shared, **heads, **options)
        shard_size = "4KB" if family == "llama" else "1GB"
        folder = save_random(family, transformers.AutoModelForCausalLM.from_config(config), max_shard_size=shard_size)
        decoder_fixture(family, folder, torch.randint(20, (270,)).tolist())


def main() -> None:
    torch.manual_seed(1)
    tokenizer = Tokenizer.from_pretrained(ENCODER)
    tokenizer.no_padding()
    encoder_fixture("minilm", ENCODER, tokenizer)
    begin_of_text = 1
    story = STORY * 9
    decoder_fixture("smollm", DECODER, [begin_of_text, *Tokenizer.from_pretrained(DECODER).encode(story).ids], story)
    tiny_encoders()
    tiny_decoders()
    pair_fixture()


if __name__ == "__main__":
    main()
