"""The RNN, LSTM and GRU family."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch

from backend.models import descent
from backend.models.base import Arrays, Fitted, Phrases, Rows, Task, prefixed, under
from backend.models.configs import RecurrentConfig
from backend.models.counts import log_count_ratios
from backend.models.linear import columns
from backend.models.network import Network, pad
from backend.text import batching
from backend.text.ngrams import Ngrams
from backend.text.tokens import Tokens
from backend.text.vocabulary import PAD, RESERVED, Vocabulary

PATH_POINTS = 16  # of integrated gradients


@dataclass(frozen=True)
class RecurrentModel:
    config: RecurrentConfig
    vocabulary: Vocabulary
    network: Network

    def encode(self, tokens: Tokens) -> np.ndarray:
        """The network's id for each token. An unknown one, -1 in the vocabulary, becomes UNK."""
        return self.vocabulary.encode(tokens) + RESERVED

    def feed(self, tokens: Tokens) -> descent.Feed:
        """Encode the texts and move them to the device, once. Each pass then only sends its order."""
        device = self.network.embedding.weight.device
        ids = torch.as_tensor(np.append(self.encode(tokens), np.int32(PAD)), device=device)

        def one_pass(size: int, rng: np.random.Generator | None) -> list[descent.Batch]:
            plan = batching.plan(tokens.offsets, size, self.config.piece, rng)
            rows, *pieces = (
                torch.as_tensor(a, device=device) for a in (plan.rows, plan.starts, plan.lengths, plan.owners)
            )
            batches = zip(pairwise(plan.bounds), pairwise(plan.piece_bounds), plan.steps, strict=True)
            return [(rows[a:b], (ids, *(p[c:d] for p in pieces), steps, b - a)) for (a, b), (c, d), steps in batches]

        return one_pass

    def scores(self, tokens: Tokens) -> np.ndarray:
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):  # the scores that a CPU would give
            return descent.predict(self.network, self.feed(tokens)).cpu().numpy()

    def knows(self, types: list[str]) -> np.ndarray:
        return self.vocabulary.lookup(types) >= 0

    def attribute(self, text: Tokens, directions: np.ndarray) -> Phrases:
        """Integrated gradients (Sundararajan et al. 2017), on the straight path from zero vectors to the text's."""
        [(_, (ids, starts, lengths, _, steps, _))] = self.feed(text)(1, None)
        vectors = self.network.embedding(pad(ids, starts, lengths, steps)).detach()
        shares = (torch.arange(PATH_POINTS, device=ids.device) + 0.5) / PATH_POINTS
        pushes = vectors.new_zeros(steps, len(starts), directions.shape[1])
        for some in shares.split(max(1, batching.MOST_TOKENS // len(ids))):
            with torch.enable_grad():
                path = (vectors[:, None] * some[:, None, None]).flatten(1, 2).requires_grad_()
                owners = torch.arange(len(some), device=ids.device).repeat_interleave(len(starts))
                scores = self.network.classify(path, lengths.repeat(len(some)), owners, len(some))
                for column, total in enumerate(scores.sum(0) @ scores.new_tensor(directions)):
                    gradient = torch.autograd.grad(total, path, retain_graph=True)[0].unflatten(1, (len(some), -1))
                    pushes[:, :, column] += (gradient.sum(1) * vectors).sum(2) / PATH_POINTS
        count = len(text.ids)
        return Phrases(
            np.arange(count), np.ones(count, int), pushes.transpose(0, 1).flatten(0, 1)[:count].cpu().numpy()
        )

    def to_arrays(self) -> Arrays:
        return {
            "words": self.vocabulary.to_array(),
            **prefixed("network", descent.to_arrays(self.network.state_dict())),
        }


def fit(config: RecurrentConfig, task: Task) -> Fitted:
    descent.prepare_thread()
    vocabulary = Vocabulary.of(task.train.tokens, config.vocabulary)
    network, generator = Network(config, len(vocabulary), task.label_count), torch.Generator().manual_seed(task.seed)
    network.initialise(generator)
    if config.init == "ratios":
        _start_from_ratios(network, task, generator)
    model = RecurrentModel(config, vocabulary, network.to(task.device))

    def feeder(rows: Rows) -> descent.Feed:
        return model.feed(rows.tokens)

    ending = descent.Descent(network, feeder, config, task, config.epochs or _epochs(config, task)).run()
    return Fitted(model, model, (ending,))


def load(config: RecurrentConfig, arrays: Arrays) -> RecurrentModel:
    vocabulary, weights = Vocabulary.from_array(arrays["words"]), under("network", arrays)
    network = Network(config, len(vocabulary), labels=len(weights[f"head.{2 if config.head else 0}.bias"]))
    descent.restore(network.state_dict(), weights)
    return RecurrentModel(config, vocabulary, network)


def _epochs(config: RecurrentConfig, task: Task) -> int:
    """Small data needs more passes to make enough steps, and so do many labels."""
    steps = 600 * np.log2(task.label_count)
    return int(np.clip(round(steps * config.batch / len(task.train)), 1, 12))


@torch.no_grad()
def _start_from_ratios(network: Network, task: Task, generator: torch.Generator) -> None:
    """Start each token's vector from what its counts already say about the labels."""
    ngrams = Ngrams.of(task.train.tokens, 1)  # in the vocabulary's order
    totals = ngrams.bags(task.train.tokens).totals(task.train.labels, (len(ngrams), task.label_count))
    vectors = network.embedding.weight[RESERVED:]
    ratios = torch.tensor(log_count_ratios(totals)[: len(vectors), columns(task.label_count)], dtype=torch.float32)
    vectors += (
        ratios @ torch.randn(ratios.shape[1], vectors.shape[1], generator=generator) * 0.2 / ratios.shape[1] ** 0.5
    )
