"""`finetune`: the whole encoder, trained under a linear head.

The head starts as a probe of the frozen encoder, so that the first steps do not wreck it (Kumar et al. 2022). There is
no dropout: it would draw on torch's shared generator, and costs a CPU a third of its time.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor

from sentilab.backend.cpus import thread_count
from sentilab.backend.errors import UserError
from sentilab.backend.models.base import Texts
from sentilab.backend.models.encoder import pretrained, runners
from sentilab.backend.models.encoder.config import FinetuneConfig
from sentilab.backend.models.encoder.export import with_weights_of
from sentilab.backend.models.encoder.model import EncoderModel
from sentilab.backend.models.encoder.network import SentenceEncoder
from sentilab.backend.models.encoder.preparation import prepared
from sentilab.backend.models.encoder.probe import centre_and_spread, fit_probe, sample_with_every_label
from sentilab.backend.models.encoder.tunable import Classifier, Probe, another, only_used_embeddings
from sentilab.backend.models.neural.inference import Batches, Loader, predict
from sentilab.backend.models.neural.threads import torch_threads
from sentilab.backend.models.neural.trainer import Trainer
from sentilab.backend.models.task import Fit, Task

PROBE_TOKENS = 8000  # about two seconds' reading on a CPU
SORTED_BATCHES = 50  # so many batches' rows are sorted by length together
MOST_IN_PREDICTION = 64  # texts at once
FEW_ROWS = 500  # which need smaller batches to make enough steps


def fit(config: FinetuneConfig, task: Task[Texts]) -> Fit[EncoderModel]:
    texts, progress = task.examples.inputs, task.callbacks.progress
    found = pretrained.find(config.encoder_for(task), progress)
    _keep_to_revision(found, task)
    progress("Loading the encoder", None)
    network = SentenceEncoder(found, config.prompt)
    if config.max_tokens is None and task.sized_for != "cpu":
        config = replace(config, max_tokens=512)
    untuned = prepared(found, config, progress, lambda: network)
    progress("Tokenising", None)
    ids = untuned.token_ids(texts)

    config = replace(
        config,
        batch_size=config.batch_size or (16 if task.train_rows < FEW_ROWS else 32),
        learning_rate=config.learning_rate or 1e-4 * min(1, 384 / untuned.description.width) ** 2,
    )
    with only_used_embeddings(network, used_ids := np.unique(np.concatenate(ids))):
        classifier = Classifier(network, task.device)
        progress("Fitting the head", None)
        classifier.start_from(probe := _probe(classifier, config, task, ids))

        def validation_loader(rows: np.ndarray) -> Loader:
            return _loader([ids[task.train_rows + row] for row in rows.tolist()])

        loader = _loader(ids[: task.train_rows])
        trainer = Trainer(classifier, loader, validation_loader, config, task, config.epochs_for(task))
        make_network = partial(another, found.name, network.prompt, used_ids, probe)
        outcome = trainer.run(lambda whole: [whole], make_network)  # on all threads
    progress("Converting the encoder", None)
    model = EncoderModel(runners.for_task(with_weights_of(untuned, network, config.precision), task), classifier.head())
    return Fit(model, (f"Encoder: {untuned.description.title}.", outcome.note), tuned={"epochs": outcome.best_epoch})


def _keep_to_revision(found: pretrained.Pretrained, task: Task[Texts]) -> None:
    revision = np.frombuffer(found.revision.encode(), np.uint8)
    before = task.callbacks.track(lambda: {"revision": revision})
    if before and not np.array_equal(before["revision"], revision):
        raise UserError(f"The encoder {found.name} has changed since this run began. Train a new run.")


def _probe(classifier: Classifier, config: FinetuneConfig, task: Task[Texts], ids: list[np.ndarray]) -> Probe:
    y, count = task.train.y, max(PROBE_TOKENS * len(ids) // sum(map(len, ids)), 8 * task.label_count)
    rows = sample_with_every_label(task.target.strata(y), count, task.seed)

    def vectors(batch: list[np.ndarray]) -> Tensor:
        task.callbacks.progress("Fitting the head", None)
        return classifier.vectors(batch)

    with torch_threads(thread_count()):
        found = predict(vectors, _loader([ids[row] for row in rows.tolist()])).cpu().numpy()
    head = fit_probe(task.target, found, y[rows], task.row_weights(config)[rows])
    return Probe(head, *centre_and_spread(found))


def _loader(ids: list[np.ndarray]) -> Loader:
    """Batches of similar length."""
    lengths = np.array([*map(len, ids)])

    def batches(size: int, rng: np.random.Generator | None) -> Batches:
        size = size if rng else min(size, MOST_IN_PREDICTION)
        order = rng.permutation(len(ids)) if rng else np.arange(len(ids))
        pools = np.array_split(order, -(-len(ids) // (size * SORTED_BATCHES)))
        pools = [pool[np.argsort(lengths[pool], kind="stable")] for pool in pools]
        found = [rows for pool in pools for rows in np.array_split(pool, -(-len(pool) // size))]
        found = [found[at] for at in rng.permutation(len(found))] if rng else found
        return Batches(found, lambda number: [ids[row] for row in found[number].tolist()])

    return batches
