"""Training a recurrent model."""

import numpy as np
import torch

from sentilab.backend.models.base import Texts
from sentilab.backend.models.linear.counts import document_frequencies, least_count, smoothed_ratios
from sentilab.backend.models.linear.model import weight_columns
from sentilab.backend.models.linear.weights import Weights
from sentilab.backend.models.neural.inference import Loader
from sentilab.backend.models.neural.replica import Part
from sentilab.backend.models.neural.trainer import Trainer
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.recurrent.model import Hints, RecurrentModel
from sentilab.backend.models.recurrent.network import Network
from sentilab.backend.models.task import Fit, Task
from sentilab.backend.models.tokenized import tokenized
from sentilab.backend.text.ngrams import Bags, Ngrams
from sentilab.backend.text.tokens import Tokens, ranges
from sentilab.backend.text.vocabulary import Vocabulary

WIDE = 64  # a narrower network gains little from more threads, and on a busy machine loses much
WORTH_HALVING = 1500  # tokens in a padded batch
HINT_FOLDS = 10
HINT_SMOOTHING = 8
MOST_HINT_COUNTS = 50_000_000  # n-grams times labels


def fit(config: RecurrentConfig, task: Task[Texts]) -> Fit[RecurrentModel]:
    return fit_tokens(config, tokenized(task, config.tokenizer))


def fit_tokens(config: RecurrentConfig, task: Task[Tokens]) -> Fit[RecurrentModel]:
    hints, training_hints = _count_hints(task, config.hints, config.embedding) if config.hints else (None, None)
    vocabulary = Vocabulary.of(task.train.inputs, config.vocabulary)
    network = Network(config, len(vocabulary), task.label_count)
    network.initialise(torch.Generator().manual_seed(task.seed))
    if not task.target.exclusive:  # or its first epochs would only learn that most labels are rare
        *_, bias = network.head.parameters()
        bias.detach().copy_(torch.tensor(task.target.logits(task.class_priors(config))))
    model = RecurrentModel(config.tokenizer, config, vocabulary, network.to(task.device), hints)

    def validation_loader(rows: np.ndarray) -> Loader:
        return model.loader(task.validation.inputs.take(rows))

    train_loader, epochs = model.loader(task.train.inputs, training_hints), config.epochs or _epochs(config, task)
    trainer = Trainer(network, train_loader, validation_loader, config, task, epochs)
    outcome = trainer.run(_halve if task.device == "cpu" and config.hidden >= WIDE else None)
    return Fit(model, (outcome.note,), tuned={"epochs": outcome.best_epoch})


def _count_hints(task: Task[Tokens], longest: int, width: int) -> tuple[Hints, np.ndarray]:
    """The hints for new text, and those of the training tokens, in at most `width` columns.

    The latter are out of fold: counted with a row's own fold, they would give its label away.
    """
    train, progress = task.train, task.callbacks.progress
    tokens, least = train.inputs, least_count(train.inputs)
    ngrams, bags = _affordable(Ngrams.of(tokens, longest, least_count=least, progress=progress), tokens, task)
    rng = np.random.default_rng(task.seed)
    projection = np.linalg.qr(rng.normal(size=(task.label_count, width)))[0].astype(np.float32)

    def count(rows: np.ndarray) -> np.ndarray:
        """For each n-gram: its weighted count under each label and in all, and its plain count."""
        by_label = bags.totals(train.y, (len(ngrams), task.label_count + 2), rows, train.row_weights)
        by_label[:, -2] = document_frequencies(bags, len(ngrams), rows, train.row_weights)
        by_label[:, -1] = by_label[:, -2] if train.weights is None else document_frequencies(bags, len(ngrams), rows)
        return by_label

    def hints(counts: np.ndarray) -> Hints:
        by_label, columns = Weights.dense(counts[:, :-2]), weight_columns(task.target)
        label_totals = np.einsum("nl->l", by_label.values, dtype=np.float64)
        ratios = smoothed_ratios(by_label, counts[:, -2], label_totals, columns, HINT_SMOOTHING).values
        ratios *= (counts[:, -1] >= least)[:, None]
        return Hints(ngrams, ratios @ projection if ratios.shape[1] > width else ratios)

    counts = count(np.arange(len(train)))
    for_new_text, folds = hints(counts), train.folds(HINT_FOLDS)
    out_of_fold = np.empty((len(tokens.ids), for_new_text.ratios.shape[1]), np.float32)
    for fold in range(HINT_FOLDS):
        rows = np.flatnonzero(folds == fold)
        others = hints((counts - count(rows)).clip(min=0))
        out_of_fold[ranges(tokens.offsets[rows], tokens.lengths[rows])] = others.of(tokens.take(rows))
        progress("Counting hints", (fold + 1) / HINT_FOLDS)
    return for_new_text, out_of_fold


def _affordable(ngrams: Ngrams, tokens: Tokens, task: Task[Tokens]) -> tuple[Ngrams, Bags]:
    """With many labels, keep only the commonest n-grams."""
    bags, most = ngrams.bags(tokens, progress=task.callbacks.progress), MOST_HINT_COUNTS // task.label_count
    if len(ngrams) <= most:
        return ngrams, bags
    frequencies = document_frequencies(bags, len(ngrams), np.arange(len(tokens)))
    ngrams, _ = ngrams.pruned(frequencies > np.partition(frequencies, -most)[-most])
    return ngrams, ngrams.bags(tokens, progress=task.callbacks.progress)


def _halve(whole: Part) -> list[Part]:
    batch, y, weights = whole
    if not (middle := len(y) // 2) or batch.ids.numel() < WORTH_HALVING:
        return [whole]
    return [Part(batch.part(a, b), y[a:b], weights[a:b]) for a, b in [(0, middle), (middle, len(y))]]


def _epochs(config: RecurrentConfig, task: Task[Tokens]) -> int:
    """Small data needs more passes to make enough steps, and so do many labels."""
    steps = 600 * np.log2(task.label_count)
    return int(np.clip(round(steps * config.batch_size / task.train_rows), 1, 12))
