"""One text's way from raw characters through a recurrent network, traced on the code that training uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from backend.analysis.vocabulary import Study
from backend.models.configs import RecurrentConfig
from backend.models.network import Network, pad
from backend.models.recurrent import RecurrentModel
from backend.text.tokenizer import tokenize
from backend.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Layer:
    name: str
    shape: tuple[int, ...]  # of its output
    axes: tuple[str, ...]
    parameters: int


@dataclass(frozen=True)
class Pipeline:
    tokens: list[str]  # of the first text
    ids: list[int]
    padded: list[list[int]]  # the batch: a row for each text, or each piece of one
    owners: list[int]  # for each row, the text that it comes from
    lengths: list[int]
    batch_sizes: list[int]  # were it packed: the rows still being read at each step
    layers: list[Layer]


@torch.no_grad()
def pipeline(found: Study, texts: Sequence[str], config: RecurrentConfig) -> Pipeline:
    """The first text is the subject, and the others share its batch."""
    vocabulary = Vocabulary(found.vocabulary.words[: config.vocabulary or None])
    network = Network(config, len(vocabulary), len(found.labels))
    model, tokens = RecurrentModel(config, vocabulary, network), tokenize(texts, found.tokenizer)
    rows, arguments = next(batch for batch in model.feed(tokens)(len(texts), None) if 0 in batch[0])
    ids, starts, lengths, owners, steps, _ = arguments
    padded, row = pad(ids, starts, lengths, steps), "piece" if config.piece else "text"
    layers = [Layer("Token ids", tuple(padded.shape), ("step", row), 0)]

    def note(name: str, module: nn.Module, inputs: Any, output: Any) -> None:
        if module is network.head[0]:
            readout = "Maximum over time" if config.readout == "max" else "Last state"
            layers.append(Layer(readout, tuple(inputs[0].shape), ("text", "unit"), 0))
        shape = tuple((output[0] if isinstance(output, tuple) else output).shape)
        axes = ("step", row, "unit") if len(shape) == 3 else ("text", "label" if module is network.head[-1] else "unit")
        layers.append(Layer(name, shape, axes, sum(weight.numel() for weight in module.parameters())))

    for module in network.modules():
        if not any(module.children()):
            module.register_forward_hook(partial(note, type(module).__name__))
    network.classify(network.embedding(padded), lengths, owners, len(rows))

    order = np.argsort(rows[owners].numpy(), kind="stable")
    packed = nn.utils.rnn.pack_padded_sequence(padded, lengths.clamp(min=1), enforce_sorted=False)
    return Pipeline(
        tokens.words(0),
        model.encode(tokens.between(0, 1)).tolist(),
        padded.T[order].tolist(),
        rows[owners][order].tolist(),
        lengths[order].tolist(),
        packed.batch_sizes.tolist(),
        layers,
    )
