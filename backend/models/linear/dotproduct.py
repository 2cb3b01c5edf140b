"""The dot-product model: Naive Bayes ratios, each with one trained weight that starts near a constant."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from sentilab.backend.models.base import Texts
from sentilab.backend.models.linear.config import DotProductConfig
from sentilab.backend.models.linear.counts import features
from sentilab.backend.models.linear.model import LinearModel
from sentilab.backend.models.linear.weights import Weights
from sentilab.backend.models.neural.inference import Batches, Loader, to_arrays
from sentilab.backend.models.neural.trainer import Trainer
from sentilab.backend.models.task import Fit, Task
from sentilab.backend.models.tokenized import tokenized
from sentilab.backend.text.ngrams import Bags
from sentilab.backend.text.tokens import offsets_of, ranges

OFFSET, DAMPING = 0.4, 10.0  # a label's logit is the sum of (w + OFFSET) * ratio / DAMPING
STEPS = 300  # at least, when the number of epochs is automatic


class DotProduct(nn.Module):
    def __init__(self, ratios: Tensor, intercept: bool, seed: int) -> None:
        super().__init__()
        self.ratios, self.intercept = ratios, intercept
        self.w = nn.Parameter(
            torch.empty(len(ratios)).uniform_(-0.1, 0.1, generator=torch.Generator().manual_seed(seed))
        )
        self.bias = nn.Parameter(torch.zeros(ratios.shape[1]))

    def forward(self, batch: tuple[Tensor, Tensor], noise: object = None) -> Tensor:
        nodes, starts = batch
        weights = self.w.index_select(0, nodes) + OFFSET
        sums = nn.functional.embedding_bag(nodes, self.ratios, starts, mode="sum", per_sample_weights=weights)
        return sums + self.bias * float(self.intercept)  # the trainer wants a gradient for every parameter


def fit(config: DotProductConfig, raw: Task[Texts]) -> Fit[LinearModel]:
    task = tokenized(raw, config.tokenizer)
    found = features(config, task, counted=False)
    texts = np.bincount(task.train.y, task.train.weights)
    inside = (found.counts + 1) / (texts + 1)
    outside = (found.counts.sum(axis=1, keepdims=True) - found.counts + 1) / (texts.sum() - texts + 1)
    ratios = torch.tensor(found.for_all_ngrams(np.log(inside / outside) / DAMPING), device=task.device)

    def validation_loader(rows: np.ndarray) -> Loader:
        return _loader(found.ngrams.bags(task.validation.inputs.take(rows)), task.device)

    network = DotProduct(ratios, config.intercept, task.seed).to(task.device)
    epochs = config.epochs or min(20, math.ceil(STEPS * config.batch_size / task.train_rows))
    loss = _absolute_error if config.loss == "absolute" else None
    outcome = Trainer(network, _loader(found.bags, task.device), validation_loader, config, task, epochs, loss).run()
    trained = to_arrays({"weights": (network.w[:, None] + OFFSET) * ratios, "bias": network.bias})
    model = LinearModel(config.tokenizer, found.ngrams, Weights.dense(trained["weights"]), trained["bias"])
    return Fit(model, (outcome.note,), tuned={"epochs": outcome.best_epoch})


def _loader(bags: Bags, device: str) -> Loader:
    def one_pass(size: int, rng: np.random.Generator | None) -> Batches:
        order = rng.permutation(len(bags)) if rng else np.arange(len(bags))
        lengths = np.diff(bags.offsets)[order]
        offsets = offsets_of(lengths)
        parts = (bags.nodes[ranges(bags.offsets[order], lengths)], offsets.astype(np.int32))
        nodes, starts = (torch.as_tensor(part, device=device) for part in parts)
        cuts = [(a, min(a + size, len(order))) for a in range(0, len(order), size)]

        def batch(number: int) -> tuple[Tensor, Tensor]:
            a, b = cuts[number]
            return nodes[offsets[a] : offsets[b]], starts[a:b] - starts[a]

        return Batches([order[a:b] for a, b in cuts], batch)

    return one_pass


def _absolute_error(logits: Tensor, y: Tensor) -> Tensor:
    """The mean of |probabilities - one-hot|: the right label's shortfall, and as much again on the others."""
    return 2 * (1 - logits.softmax(1).gather(1, y[:, None])[:, 0]) / logits.shape[1]
