"""A fine-tuned model as a plain transformers classifier, which needs no code of its own.

Ours takes the mean over the tokens, and transformers' classifiers read the first token. So one more layer is added,
whose attention is uniform and puts that mean there. Its layer norm and the classifier's tanh are kept where they are
linear, or used as the encoder's own normalisation.
"""

from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing

from sentilab.backend.errors import UserError
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.encoder import pretrained
from sentilab.backend.models.encoder.export import restore_weights
from sentilab.backend.models.encoder.model import EncoderModel
from sentilab.backend.models.encoder.network import SentenceEncoder
from sentilab.backend.models.encoder.runtime import plain
from sentilab.backend.progress import Progress

ARCHITECTURES = ("bert", "roberta", "xlm-roberta", "camembert")
GAIN = 1e4  # of the mean over the first token's own vector
FLAT = 300.0  # a constant this many times a vector's length keeps the layer norm linear
SMALL = 1e-3  # an input of this size keeps tanh linear
LEAST_AGREEMENT, MOST_GAP = 0.95, 0.03  # our encoder also rounds its activations, and calibrates by length


def write(classifier: Classifier, folder: Path, texts: list[str], progress: Progress) -> float:
    """Returns the mean gap between its probabilities and the run's, on these texts."""
    model = cast(EncoderModel, classifier.model)
    description = model.encoder.description
    progress("Converting for transformers", None)
    original = SentenceEncoder(pretrained.find(description.name, progress), description.prompt).model
    kinds, config = [type(module).__name__ for module in original], original.transformers_model.config
    is_mean = kinds[1:2] == ["Pooling"] and original[1].pooling_mode == "mean" and original[1].include_prompt
    if config.model_type not in ARCHITECTURES or not is_mean or kinds[2:] not in ([], ["Normalize"]):
        raise UserError("only a BERT or RoBERTa that takes the mean over its tokens can be converted")

    config.num_hidden_layers, config.id2label = config.num_hidden_layers + 1, dict(enumerate(classifier.labels))
    config.label2id = {label: code for code, label in enumerate(classifier.labels)}
    config.problem_type = f"{'single' if classifier.target.exclusive else 'multi'}_label_classification"
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval().requires_grad_(False)
    weights = model.encoder.weights
    prefix = next(name for name in weights if "embeddings.word_embeddings" in name).partition("embeddings.")[0]
    restore_weights(network.base_model, weights, prefix)
    readout = _add_pooling(network.base_model.encoder.layer, model.head.weights, is_normalised=bool(kinds[2:]))

    encoded = model.encoder.encode(texts)
    factors = classifier.calibration.factors(np.median(encoded.lengths, keepdims=True))[0]
    inner, outer = (
        (network.base_model.pooler.dense, network.classifier)
        if config.model_type == "bert"
        else (network.classifier.dense, network.classifier.out_proj)
    )
    _set(inner, SMALL * np.eye(config.hidden_size))
    _set(outer, (readout * factors).T / SMALL)
    ids = model.encoder.token_ids(texts)
    logits = np.array([network(torch.tensor(one)[None]).logits[0].numpy() for one in ids])
    outer.bias.copy_(torch.tensor(np.median(classifier.calibrated_output(texts).logits - logits, axis=0)))

    network.save_pretrained(folder)
    _tokenizer(model, original.tokenizer).save_pretrained(folder)
    return _checked(classifier, folder, texts)


def _add_pooling(layers: Any, head: np.ndarray, is_normalised: bool) -> np.ndarray:
    """Make the last layer pool. Returns the matrix from its first token to the head's logits, less a constant."""
    last, width = layers[-1], len(head)
    for parameter in last.parameters():
        parameter.zero_()
    for norm in (last.attention.output.LayerNorm, last.output.LayerNorm):
        norm.weight.fill_(1)

    # A layer norm loses the direction of all ones. It gets the one along which the layer before does not vary.
    scales = layers[-2].output.LayerNorm.weight.double().numpy()
    still = 1 / scales / np.linalg.norm(1 / scales)
    mirror = still + np.copysign(1, still.sum()) / np.sqrt(width)
    turn = np.eye(width) - 2 * np.outer(mirror, mirror) / (mirror @ mirror)
    constant, length = np.zeros(width), 1.0
    if not is_normalised:
        unused = np.linalg.svd(np.column_stack([head, still]).T)[2][-1]
        length = FLAT * float(np.linalg.norm(scales))
        constant, turn = length * turn @ unused, turn - np.outer(turn @ unused, unused)
    _set(last.attention.self.value, np.eye(width))
    _set(last.attention.output.dense, GAIN * turn, GAIN * constant)
    return turn @ head * length / np.sqrt(width)


def _set(layer: torch.nn.Linear, weight: np.ndarray, bias: np.ndarray | float = 0.0) -> None:
    layer.weight.copy_(torch.tensor(weight))
    layer.bias.copy_(torch.tensor(bias))


def _tokenizer(model: EncoderModel, original: Any) -> Any:
    """It adds the prompt itself."""
    description, tokenizer = model.encoder.description, Tokenizer.from_buffer(model.encoder.tokenizer_json)
    tokenizer.no_padding()
    *before, end = tokenizer.encode(description.prompt.rstrip()).ids
    frame = [
        {"id": name, "ids": ids, "tokens": [*map(tokenizer.id_to_token, ids)]}
        for name, ids in (("start", before), ("end", [end]))
    ]
    tokenizer.post_processor = TemplateProcessing(
        single="start $A end", pair="start $A end $B end", special_tokens=frame
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        model_max_length=description.max_tokens,
        pad_token=original.pad_token,
        unk_token=original.unk_token,
    )


def _checked(classifier: Classifier, folder: Path, texts: list[str]) -> float:
    """On texts as our encoder reads them, and short enough to be read whole."""
    model = cast(EncoderModel, classifier.model)
    texts = [plain(text, 500)[: 2 * model.encoder.description.max_tokens] for text in texts]
    found = transformers.pipeline("text-classification", str(folder), device="cpu")(texts, top_k=None, truncation=True)
    by_label = [{entry["label"]: entry["score"] for entry in answer} for answer in found]
    theirs = np.array([[scores[label] for label in classifier.labels] for scores in by_label])
    ours = classifier.target.probabilities(classifier.calibrated_output(texts).logits)
    gaps = np.abs(ours - theirs).max(axis=1)
    is_alike = (ours.argmax(axis=1) == theirs.argmax(axis=1)) | (gaps < MOST_GAP)
    if is_alike.mean() < LEAST_AGREEMENT or not gaps.mean() <= MOST_GAP:
        raise UserError(f"its probabilities would differ from the run's by {gaps.mean():.3f} on average")
    return float(gaps.mean())
