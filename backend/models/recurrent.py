"""The RNN, LSTM and GRU family."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import torch

from sentilab.backend.models import descent
from sentilab.backend.models.base import Arrays, Fitted, Phrases, Rows, Task, prefixed, under
from sentilab.backend.models.configs import RecurrentConfig
from sentilab.backend.models.hints import Hints, count_hints
from sentilab.backend.models.lanes import Lanes
from sentilab.backend.models.network import Batch, Network
from sentilab.backend.text import batching
from sentilab.backend.text.tokens import Tokens
from sentilab.backend.text.vocabulary import PAD, RESERVED, Vocabulary

PATH_POINTS = 16  # of integrated gradients
WIDE = 64  # a narrower network gains little from more threads, and on a busy machine loses much
WORTH_HALVING = 1500  # tokens in a padded batch


@dataclass(frozen=True)
class RecurrentModel:
    config: RecurrentConfig
    vocabulary: Vocabulary
    network: Network
    hints: Hints | None = None

    def encode(self, tokens: Tokens) -> np.ndarray:
        """The network's id for each token. An unknown one, -1 in the vocabulary, becomes UNK."""
        return self.vocabulary.encode(tokens) + RESERVED

    def feed(self, tokens: Tokens, hints: np.ndarray | None = None) -> descent.Feed:
        """Encode the texts and move them to the device, once. Each pass then only sends its order."""
        on_device = partial(torch.as_tensor, device=self.network.embedding.weight.device)
        ids = on_device(np.append(self.encode(tokens), np.int32(PAD)))
        hints = self.hints.of(tokens) if self.hints and hints is None else hints
        padded_hints = None if hints is None else on_device(np.pad(hints, [(0, 1), (0, 0)]))

        def one_pass(size: int, rng: np.random.Generator | None) -> list[descent.Step]:
            plan = batching.plan(tokens.offsets, size, self.config.piece, rng)
            rows, starts, lengths, owners = map(on_device, (plan.rows, plan.starts, plan.lengths, plan.owners))
            return [
                (rows[a:b], Batch(ids, padded_hints, starts[c:d], lengths[c:d], owners[c:d], steps, b - a))
                for (a, b), (c, d), steps in zip(
                    pairwise(plan.bounds), pairwise(plan.piece_bounds), plan.steps, strict=True
                )
            ]

        return one_pass

    def scores(self, tokens: Tokens) -> np.ndarray:
        on_cuda = self.network.embedding.weight.is_cuda  # without TF32, it gives the scores that a CPU would
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False) if on_cuda else nullcontext():
            return descent.predict(self.network, self.feed(tokens)).cpu().numpy()

    def knows(self, types: list[str]) -> np.ndarray:
        return self.vocabulary.lookup(types) >= 0

    def attribute(self, text: Tokens, directions: np.ndarray) -> Phrases:
        """Integrated gradients (Sundararajan et al. 2017), on the straight path from zero vectors to the text's."""
        [(_, batch)] = self.feed(text)(1, None)
        ids, lengths, vectors = batch.ids, batch.lengths, self.network.embed(batch, batch.places()).detach()
        shares = (torch.arange(PATH_POINTS, device=ids.device) + 0.5) / PATH_POINTS
        pushes = vectors.new_zeros(batch.steps, len(lengths), directions.shape[1])
        with torch.enable_grad(), Lanes(wanted=False):  # more threads would only wait for each other
            for some in shares.split(max(1, batching.MOST_TOKENS // len(ids))):
                path = (vectors[:, None] * some[:, None, None]).flatten(1, 2).requires_grad_()
                owners = torch.arange(len(some), device=ids.device).repeat_interleave(len(lengths))
                scores = self.network.classify(path, lengths.repeat(len(some)), owners, len(some))
                for column, total in enumerate(scores.sum(0) @ scores.new_tensor(directions)):
                    gradient = torch.autograd.grad(total, path, retain_graph=True)[0].unflatten(1, (len(some), -1))
                    pushes[:, :, column] += (gradient.sum(1) * vectors).sum(2) / PATH_POINTS
        count = len(text.ids)
        return Phrases(
            np.arange(count), np.ones(count, int), pushes.transpose(0, 1).flatten(0, 1)[:count].cpu().numpy()
        )

    def to_arrays(self) -> Arrays:
        hints = prefixed("hints", self.hints.to_arrays()) if self.hints else {}
        weights = prefixed("network", descent.to_arrays(self.network.state_dict()))
        return {"words": self.vocabulary.to_array(), **weights, **hints}


def fit(config: RecurrentConfig, task: Task) -> Fitted:
    hints, own_hints = count_hints(task, config.hints, config.embedding) if config.hints else (None, None)
    vocabulary = Vocabulary.of(task.train.tokens, config.vocabulary)
    network = Network(config, len(vocabulary), task.label_count)
    network.initialise(torch.Generator().manual_seed(task.seed))
    model = RecurrentModel(config, vocabulary, network.to(task.device), hints)

    def feeder(rows: Rows) -> descent.Feed:
        return model.feed(rows.tokens, own_hints if rows is task.train else None)

    training = descent.Descent(network, feeder, config, task, config.epochs or _epochs(config, task))
    ending = training.run(_halve if task.device == "cpu" and config.hidden >= WIDE else None)
    return Fitted(model, model, (ending,))


def load(config: RecurrentConfig, arrays: Arrays) -> RecurrentModel:
    vocabulary, weights = Vocabulary.from_array(arrays["words"]), under("network", arrays)
    network = Network(config, len(vocabulary), labels=len(weights[f"head.{2 if config.head else 0}.bias"]))
    descent.restore(network.state_dict(), weights)
    return RecurrentModel(
        config, vocabulary, network, Hints.from_arrays(under("hints", arrays)) if config.hints else None
    )


def _halve(step: descent.Step) -> list[descent.Step]:
    rows, batch = step
    if not (middle := len(rows) // 2) or batch.steps * len(batch.lengths) < WORTH_HALVING:
        return [step]
    return [(rows[a:b], batch.part(a, b)) for a, b in [(0, middle), (middle, len(rows))]]


def _epochs(config: RecurrentConfig, task: Task) -> int:
    """Small data needs more passes to make enough steps, and so do many labels."""
    steps = 600 * np.log2(task.label_count)
    return int(np.clip(round(steps * config.batch / len(task.train)), 1, 12))
