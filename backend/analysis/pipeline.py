"""One text's way from raw characters through a recurrent network, traced on the code that training uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from sentilab.backend.analysis.vocabulary import Study
from sentilab.backend.models.recurrent.batching import MOST_TOKENS
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.recurrent.layout import Chunks
from sentilab.backend.models.recurrent.model import RecurrentModel
from sentilab.backend.models.recurrent.network import Network
from sentilab.backend.text.tokenizer import locate, tokenize
from sentilab.backend.text.vocabulary import UNK, Vocabulary

MOST_CHARACTERS = 20_000  # of a text, that are traced
READOUTS = {
    "last": ("Last state", "takes the state at each text's last real token"),
    "max": ("Max pool", "takes each unit's highest value in a text"),
    "sum": ("Sum pool", "adds up a text's states, over the root of its length"),
}


@dataclass(frozen=True)
class TracedToken:
    word: str
    id: int
    place: tuple[int, int]  # in the raw text

    @property
    def unknown(self) -> bool:
        return self.id == UNK


@dataclass(frozen=True)
class Row:
    """Of the padded batch: a text, or a chunk of one."""

    text: int  # its position among the texts given
    length: int
    ids: list[int]


@dataclass(frozen=True)
class Layer:
    name: str
    purpose: str
    shape: tuple[int, ...]  # of its output
    axes: tuple[str, ...]
    parameters: int = 0
    formula: str = ""  # how their number comes about


@dataclass(frozen=True)
class Pipeline:
    text: str  # as much of the first text as was traced
    tokens: list[TracedToken]
    batch: list[Row]  # the longest text first, as packing orders them
    batch_sizes: list[int]  # were it packed: the rows still being read at each step
    layers: list[Layer]

    @property
    def padding(self) -> float:
        """Its share of the padded batch."""
        return 1 - sum(row.length for row in self.batch) / (len(self.batch) * len(self.batch_sizes))


@torch.no_grad()
def pipeline(found: Study, texts: Sequence[str], config: RecurrentConfig) -> Pipeline:
    """The first text is the subject, and the others share its batch. Tokenizer and vocabulary are the study's."""
    texts = [text[: min(MOST_CHARACTERS, MOST_TOKENS // len(texts))] for text in texts]  # so that they make one batch
    vocabulary = Vocabulary(found.vocabulary.words[: config.vocabulary]) if config.vocabulary else found.vocabulary
    network = Network(config, len(vocabulary), max(2, len(found.labels)))
    model, tokens = RecurrentModel(found.tokenizer, config, vocabulary, network), tokenize(texts, found.tokenizer)
    [(order, batch)] = model.loader(tokens)(len(texts), None)
    padded, lengths, owners = batch.ids, (batch.places >= 0).sum(0), batch.chunks.owners.numpy()

    subject = tokens.words(0), model.encode(tokens[:1]).tolist(), locate(texts[0], found.tokenizer)
    rows, sizes = map(Row, order[owners].tolist(), lengths.tolist(), padded.T.tolist()), tokens.lengths.tolist()
    packed = nn.utils.rnn.pack_padded_sequence(padded, batch.chunks.lengths, enforce_sorted=False)
    return Pipeline(
        texts[0],
        list(map(TracedToken, *subject)),
        sorted(rows, key=lambda row: (-sizes[row.text], row.text)),
        packed.batch_sizes.tolist(),
        _layers(network, padded, batch.chunks),
    )


def _layers(network: Network, padded: Tensor, chunks: Chunks) -> list[Layer]:
    """Run the batch through the network, and note what each of its modules gives."""
    config, head = network.config, network.head
    row = "chunk" if config.chunk_length else "text"
    layers = [Layer("Token ids", "the padded batch", tuple(padded.shape), ("step", row))]

    def note(module: nn.Module, inputs: Any, output: Any) -> None:
        if module is head[0]:
            layers.append(Layer(*READOUTS[config.readout], tuple(inputs[0].shape), ("text", "unit")))
        shape = tuple((output[0] if isinstance(output, tuple) else output).shape)
        axes = ("step", row, "unit") if len(shape) == 3 else ("text", "label" if module is head[-1] else "unit")
        purpose, formula = _explained(module, last=module is head[-1])
        count = sum(weight.numel() for weight in module.parameters())
        layers.append(Layer(type(module).__name__, purpose, shape, axes, count, formula))
        if module is network.embedding and config.hints:
            layers.append(Layer("Hints", "adds what n-gram counts say of the labels", shape, axes))

    for module in network.modules():
        if not any(module.children()):
            module.register_forward_hook(note)
    network.classify(network.embedding(padded), chunks)
    return layers


def _explained(module: nn.Module, last: bool) -> tuple[str, str]:
    """What a module is for, and how its number of parameters comes about."""
    if isinstance(module, nn.Embedding):
        return "looks up a learnt vector for each id", f"{module.num_embeddings:,}×{module.embedding_dim}"
    if isinstance(module, nn.RNNBase):
        size = module.hidden_size
        gates = len(module.get_parameter("bias_ih_l0")) // size
        return "reads step by step, and keeps a state", f"{gates}×{size}×({module.input_size}+{size}+2)"
    if isinstance(module, nn.Linear):
        purpose = "gives a score for each label" if last else "mixes the units"
        return purpose, f"{module.out_features}×({module.in_features}+1)"
    return "sets negative values to 0", ""
