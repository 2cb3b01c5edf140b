"""`finetune`: the whole encoder, trained under a linear head.

The head starts as a probe of the frozen encoder, so that the first steps do not wreck it (Kumar et al. 2022). There is
no dropout: it would draw on torch's shared generator, and costs a CPU a third of its time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from sentilab.backend.cpus import has_bf16, thread_count
from sentilab.backend.errors import UserError
from sentilab.backend.models.base import Texts
from sentilab.backend.models.encoder import pretrained
from sentilab.backend.models.encoder.config import FinetuneConfig
from sentilab.backend.models.encoder.export import with_weights_of
from sentilab.backend.models.encoder.model import EncoderModel, Head
from sentilab.backend.models.encoder.network import SentenceEncoder
from sentilab.backend.models.encoder.preparation import prepared
from sentilab.backend.models.encoder.probe import centre_and_spread, fit_probe, sample_with_every_label
from sentilab.backend.models.neural.inference import Loader, Step, predict
from sentilab.backend.models.neural.threads import torch_threads
from sentilab.backend.models.neural.trainer import Trainer
from sentilab.backend.models.task import Fit, Task

PROBE_TOKENS = 8000  # about two seconds' reading on a CPU
HEAD_GAIN = 20.0  # the head's learning rate, over the encoder's
SORTED_BATCHES = 50  # so many batches' rows are sorted by length together
MOST_IN_PREDICTION = 64  # texts at once
FEW_ROWS = 500  # which need smaller batches to make enough steps


class Classifier(nn.Module):
    def __init__(self, encoder: SentenceEncoder, device: str) -> None:
        super().__init__()
        self.encoder, self.device = encoder.to(device), torch.device(device)
        if device == "cpu" and (model := encoder.model.transformers_model):
            model.set_attn_implementation("eager")  # the fused kernel's backward pass takes twice as long there
        self.in_bf16 = has_bf16() if device == "cpu" else _is_bf16_card(self.device)

    def start_from(self, head: Head, centre: np.ndarray, spread: float) -> None:
        self.centre, self.gain = torch.tensor(centre, device=self.device), HEAD_GAIN / spread
        self.weights = nn.Parameter(torch.tensor(head.weights / self.gain, device=self.device))
        self.bias = nn.Parameter(torch.tensor((head.bias + centre @ head.weights) / HEAD_GAIN, device=self.device))

    def head(self) -> Head:
        weights = self.weights.detach() * self.gain
        return Head(weights.cpu().numpy(), (self.bias.detach() * HEAD_GAIN - self.centre @ weights).cpu().numpy())

    def vectors(self, batch: list[np.ndarray]) -> Tensor:
        rows, padding = [*map(torch.from_numpy, batch)], self.encoder.tokenizer.pad_token_id or 0
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)
        mask = torch.arange(ids.shape[1]) < torch.tensor([*map(len, batch)])[:, None]
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.in_bf16):
            return self.encoder(ids.to(self.device), mask.long().to(self.device)).float()

    def forward(self, batch: list[np.ndarray], noise: torch.Generator | None = None) -> Tensor:
        return (self.vectors(batch) - self.centre) @ self.weights * self.gain + self.bias * HEAD_GAIN


class UsedRows(nn.Module):
    """The part of an embedding table that the texts use. The other rows would get no gradient, but cost as much."""

    def __init__(self, table: nn.Embedding, used: Tensor) -> None:
        super().__init__()
        self.used, self.weight = nn.Buffer(used), nn.Parameter(table.weight.detach()[used])

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(torch.searchsorted(self.used, ids), self.weight)


def fit(config: FinetuneConfig, task: Task[Texts]) -> Fit[EncoderModel]:
    texts, progress = task.examples.inputs, task.callbacks.progress
    found = pretrained.find(config.encoder_for(task), progress)
    _keep_to_revision(found, task)
    progress("Loading the encoder", None)
    network = SentenceEncoder(found, config.prompt)
    if config.max_tokens is None and task.device != "cpu":
        config = replace(config, max_tokens=512)
    untuned = prepared(found, config, progress, lambda: network)
    progress("Tokenising", None)
    ids = untuned.token_ids(texts)

    config = replace(
        config,
        batch_size=config.batch_size or (16 if task.train_rows < FEW_ROWS else 32),
        learning_rate=config.learning_rate or 1e-4 * min(1, 384 / untuned.description.width) ** 2,
    )
    with _only_used_embeddings(network, ids):
        classifier = Classifier(network, task.device)
        progress("Fitting the head", None)
        _probe(classifier, config, task, ids)

        def validation_loader(rows: np.ndarray) -> Loader:
            return _loader([ids[task.train_rows + row] for row in rows.tolist()], task.device)

        loader = _loader(ids[: task.train_rows], task.device)
        trainer = Trainer(classifier, loader, validation_loader, config, task, config.epochs_for(task))
        outcome = trainer.run(lambda step: [step])  # on all threads
    progress("Converting the encoder", None)
    model = EncoderModel(with_weights_of(untuned, network, config.precision), classifier.head())
    return Fit(model, (f"Encoder: {untuned.description.title}.", outcome.note), tuned={"epochs": outcome.best_epoch})


def _keep_to_revision(found: pretrained.Pretrained, task: Task[Texts]) -> None:
    revision = np.frombuffer(found.revision.encode(), np.uint8)
    before = task.callbacks.track(lambda: {"revision": revision})
    if before and not np.array_equal(before["revision"], revision):
        raise UserError(f"The encoder {found.name} has changed since this run began. Train a new run.")


@contextmanager
def _only_used_embeddings(network: SentenceEncoder, ids: list[np.ndarray]) -> Iterator[None]:
    """Afterwards, the network is whole again and on the CPU."""
    model = network.model.transformers_model
    assert model
    table, padding = model.get_input_embeddings(), np.array([network.tokenizer.pad_token_id or 0])
    part = (
        UsedRows(table, torch.tensor(np.unique(np.concatenate([padding, *ids]))))
        if type(table) is nn.Embedding
        else None
    )
    if part:
        model.set_input_embeddings(part)
    yield
    network.cpu()
    if part:
        table.weight.detach()[part.used] = part.weight.detach()
        model.set_input_embeddings(table)


@torch.no_grad()
def _probe(classifier: Classifier, config: FinetuneConfig, task: Task[Texts], ids: list[np.ndarray]) -> None:
    y, count = task.train.y, max(PROBE_TOKENS * len(ids) // sum(map(len, ids)), 8 * task.label_count)
    rows = sample_with_every_label(task.target.strata(y), count, task.seed)

    def vectors(batch: list[np.ndarray]) -> Tensor:
        task.callbacks.progress("Fitting the head", None)
        return classifier.vectors(batch)

    with torch_threads(thread_count()):
        found = predict(vectors, _loader([ids[row] for row in rows.tolist()], task.device)).cpu().numpy()
    head = fit_probe(task.target, found, y[rows], task.row_weights(config)[rows])
    classifier.start_from(head, *centre_and_spread(found))


def _loader(ids: list[np.ndarray], device: str) -> Loader:
    """Batches of similar length."""
    lengths = np.array([*map(len, ids)])

    def batches(size: int, rng: np.random.Generator | None) -> list[Step]:
        size = size if rng else min(size, MOST_IN_PREDICTION)
        order = rng.permutation(len(ids)) if rng else np.arange(len(ids))
        pools = np.array_split(order, -(-len(ids) // (size * SORTED_BATCHES)))
        pools = [pool[np.argsort(lengths[pool], kind="stable")] for pool in pools]
        found = [rows for pool in pools for rows in np.array_split(pool, -(-len(pool) // size))]
        found = [found[at] for at in rng.permutation(len(found))] if rng else found
        return [(torch.tensor(rows, device=device), [ids[row] for row in rows.tolist()]) for rows in found]

    return batches


def _is_bf16_card(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
