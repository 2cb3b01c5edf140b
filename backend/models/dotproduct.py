"""The dot-product model: Naive Bayes ratios, each with one trained weight that starts near a constant."""

from typing import TYPE_CHECKING

import numpy as np

from sentilab.backend.models.base import Fitted, Rows, Task
from sentilab.backend.models.configs import DotProductConfig
from sentilab.backend.models.counts import features
from sentilab.backend.models.linear import LinearModel, load
from sentilab.backend.text.tokens import offsets_of, ranges

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["fit", "load"]

OFFSET, DAMPING = 0.4, 10.0  # a label's score is the sum of (w + OFFSET) * ratio / DAMPING
STEPS = 300  # at least, when the number of epochs is automatic


def fit(config: DotProductConfig, task: Task) -> Fitted:
    found = features(config, task, counted=False)
    task.monitor.progress("Loading torch", None)
    import torch  # here, since a trained model predicts without it

    from sentilab.backend.models import descent

    texts = np.bincount(task.train.labels)
    inside = (found.totals + 1) / (texts + 1)
    outside = (found.totals.sum(axis=1, keepdims=True) - found.totals + 1) / (texts.sum() - texts + 1)
    ratios = torch.tensor(found.spread(np.log(inside / outside) / DAMPING), device=task.device)

    class Network(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            start = torch.empty(len(ratios)).uniform_(-0.1, 0.1, generator=torch.Generator().manual_seed(task.seed))
            self.w = torch.nn.Parameter(start)
            self.bias = torch.nn.Parameter(torch.zeros(task.label_count))

        def forward(self, batch: tuple["Tensor", "Tensor"], noise: object = None) -> "Tensor":
            nodes, starts = batch
            weights = self.w.index_select(0, nodes) + OFFSET
            sums = torch.nn.functional.embedding_bag(nodes, ratios, starts, mode="sum", per_sample_weights=weights)
            return sums + self.bias * config.intercept

    def feeder(rows: Rows) -> descent.Feed:
        bags = found.bags if rows is task.train else found.ngrams.bags(rows.tokens)

        def feed(size: int, rng: np.random.Generator | None) -> list[descent.Step]:
            order = rng.permutation(len(bags)) if rng else np.arange(len(bags))
            lengths = np.diff(bags.offsets)[order]
            at = offsets_of(lengths)
            parts = (order, bags.nodes[ranges(bags.offsets[order], lengths)], at.astype(np.int32))
            numbers, nodes, starts = (torch.as_tensor(part, device=task.device) for part in parts)
            cuts = [(a, min(a + size, len(order))) for a in range(0, len(order), size)]
            return [(numbers[a:b], (nodes[at[a] : at[b]], starts[a:b] - starts[a])) for a, b in cuts]

        return feed

    def absolute(scores: "Tensor", labels: "Tensor") -> "Tensor":
        """The mean of |probabilities - one-hot|: the right label's shortfall, and as much again on the others."""
        return 2 * (1 - scores.softmax(1).gather(1, labels[:, None])[:, 0]) / task.label_count

    network = Network().to(task.device)
    epochs = config.epochs or min(20, -(-STEPS * config.batch // len(task.train)))
    loss = absolute if config.loss == "absolute" else descent.cross_entropy
    ending = descent.Descent(network, feeder, config, task, epochs, loss).run()
    learnt = descent.to_arrays({"weights": (network.w[:, None] + OFFSET) * ratios, "bias": network.bias})
    model = LinearModel(found.ngrams, learnt["weights"], learnt["bias"])
    return Fitted(model, model, (ending,))
