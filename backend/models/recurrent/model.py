"""A trained recurrent model."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import torch

from sentilab.backend.models.base import Arrays, Attribution, prefixed, under
from sentilab.backend.models.neural.inference import Loader, Step, predict, restore, to_arrays
from sentilab.backend.models.neural.threads import torch_threads
from sentilab.backend.models.recurrent import batching
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.recurrent.network import Batch, Network
from sentilab.backend.models.tokenized import TokenModel
from sentilab.backend.text.ngrams import Ngrams
from sentilab.backend.text.tokens import Tokens
from sentilab.backend.text.vocabulary import PAD, RESERVED, Vocabulary

PATH_POINTS = 16  # of integrated gradients
FEW_TOKENS = 30_000  # up to here, more threads than one would only wait for each other


@dataclass(frozen=True)
class Hints:
    """N-gram features for a network. A token's hint is the sum of the log-count ratios of the n-grams that end at it.

    It is added to the token's vector. So the network starts where Naive Bayes ends, and spends its short training on
    how context changes that evidence.
    """

    ngrams: Ngrams
    ratios: np.ndarray  # [n-gram, column]

    def of(self, tokens: Tokens) -> np.ndarray:
        return self.ngrams.sums_by_token(tokens, self.ratios)


@dataclass(frozen=True)
class RecurrentModel(TokenModel):
    quick_characters = 15_000

    config: RecurrentConfig
    vocabulary: Vocabulary
    network: Network
    hints: Hints | None = None

    def encode(self, tokens: Tokens) -> np.ndarray:
        """The network's id for each token. An unknown one, -1 in the vocabulary, becomes UNK."""
        return self.vocabulary.encode(tokens) + RESERVED

    def loader(self, tokens: Tokens, hints: np.ndarray | None = None) -> Loader:
        """Encode the texts and move them to the device, once. Each pass then only sends its order."""
        on_device = partial(torch.as_tensor, device=self.network.embedding.weight.device)
        read, offsets = batching.tokens_read(tokens.offsets)
        ids = on_device(np.append(self.encode(tokens)[read], np.int32(PAD)))
        hints = self.hints.of(tokens) if self.hints and hints is None else hints
        padded_hints = None if hints is None else on_device(np.pad(hints[read], [(0, 1), (0, 0)]))

        def one_pass(size: int, rng: np.random.Generator | None) -> list[Step]:
            plan = batching.plan(offsets, size, self.config.chunk_length, rng)
            rows, starts, lengths, owners = map(on_device, (plan.rows, plan.starts, plan.lengths, plan.owners))
            return [
                (rows[a:b], Batch(ids, padded_hints, starts[c:d], lengths[c:d], owners[c:d], steps, b - a))
                for (a, b), (c, d), steps in zip(
                    pairwise(plan.bounds), pairwise(plan.chunk_bounds), plan.steps, strict=True
                )
            ]

        return one_pass

    def logits(self, tokens: Tokens) -> np.ndarray:
        on_cuda = self.network.embedding.weight.is_cuda  # without TF32, it gives the logits that a CPU would
        with (
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False) if on_cuda else nullcontext(),
            torch_threads(1) if len(tokens.ids) <= FEW_TOKENS else nullcontext(),
        ):
            return predict(self.network, self.loader(tokens)).cpu().numpy()

    def knows(self, types: list[str]) -> np.ndarray:
        return self.vocabulary.lookup(types) >= 0

    def attribute_tokens(self, text: Tokens, directions: np.ndarray) -> Attribution:
        """Integrated gradients (Sundararajan et al. 2017), on the straight path from zero vectors to the text's."""
        with torch.enable_grad(), torch_threads(1):
            [(_, batch)] = self.loader(text)(1, None)
            ids, lengths, vectors = batch.ids, batch.lengths, self.network.embed(batch, batch.places()).detach()
            alphas = (torch.arange(PATH_POINTS, device=ids.device) + 0.5) / PATH_POINTS
            pushes = vectors.new_zeros(batch.steps, len(lengths), directions.shape[1])
            for some in alphas.split(max(1, batching.MOST_TOKENS // len(ids))):
                path = (vectors[:, None] * some[:, None, None]).flatten(1, 2).requires_grad_()
                owners = torch.arange(len(some), device=ids.device).repeat_interleave(len(lengths))
                logits = self.network.classify(path, lengths.repeat(len(some)), owners, len(some))
                for column, total in enumerate(logits.sum(0) @ logits.new_tensor(directions)):
                    gradient = torch.autograd.grad(total, path, retain_graph=True)[0].unflatten(1, (len(some), -1))
                    pushes[:, :, column] += (gradient.sum(1) * vectors).sum(2) / PATH_POINTS
        positions = np.arange(len(text.ids))[batching.tokens_read(text.offsets)[0]]
        by_token = pushes.transpose(0, 1).flatten(0, 1)[: len(positions)].cpu().numpy()
        return Attribution(positions, np.ones(len(positions), int), by_token)

    def to_arrays(self) -> Arrays:
        arrays = {"words": self.vocabulary.to_array(), **prefixed("network", to_arrays(self.network.state_dict()))}
        if self.hints:
            arrays |= prefixed("hints", {**self.hints.ngrams.to_arrays(), "ratios": self.hints.ratios})
        return arrays


def load(config: RecurrentConfig, arrays: Arrays) -> RecurrentModel:
    vocabulary, weights = Vocabulary.from_array(arrays["words"]), under("network", arrays)
    network = Network(config, len(vocabulary), labels=len(weights[f"head.{2 if config.head else 0}.bias"]))
    restore(network.state_dict(), weights)
    hints = Hints(Ngrams.from_arrays(under("hints", arrays)), arrays["hints.ratios"]) if config.hints else None
    return RecurrentModel(config.tokenizer, config, vocabulary, network, hints)
