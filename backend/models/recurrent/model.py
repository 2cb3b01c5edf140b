"""A trained recurrent model."""

import copy
from dataclasses import dataclass, replace

import numpy as np
import torch

from sentilab.backend.models.base import CHARACTERS_PER_TOKEN, Arrays, Attribution, prefixed, under
from sentilab.backend.models.neural.gpus import float32_precision
from sentilab.backend.models.neural.inference import predict, restore, to_arrays
from sentilab.backend.models.neural.threads import side_by_side, torch_threads
from sentilab.backend.models.recurrent import batching
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.recurrent.layout import Layout
from sentilab.backend.models.recurrent.network import Network
from sentilab.backend.models.tokenized import TokenModel
from sentilab.backend.text.ngrams import Ngrams
from sentilab.backend.text.tokens import Tokens
from sentilab.backend.text.vocabulary import RESERVED, Vocabulary

PATH_POINTS = 16  # of integrated gradients
CPU_BATCH_TOKENS = 16_000  # in prediction; a larger batch outgrows the cache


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

    def loader(self, tokens: Tokens, hints: np.ndarray | None = None) -> Layout:
        hints = self.hints.of(tokens) if self.hints and hints is None else hints
        return Layout(self.config, tokens.offsets, self.encode(tokens), hints, self.network.embedding.weight.device)

    def logits(self, tokens: Tokens) -> np.ndarray:
        loader = self.loader(tokens)
        if loader.is_for_gpu:
            with float32_precision("ieee"):  # without TF32, it gives the logits that a CPU would
                return predict(self.network, loader).cpu().numpy()
        batches = loader(max(32, CPU_BATCH_TOKENS * len(tokens) // (len(tokens.ids) + len(tokens))), None)

        @torch.no_grad()
        def score(number: int) -> torch.Tensor:
            return self.network(batches.batch(number))

        return batches.in_row_order(side_by_side(score, len(batches))).numpy()

    def multiplications(self, characters: np.ndarray) -> float:
        weights = sum(weight.numel() for weight in self.network.recurrence.parameters())
        return weights * characters.sum() / CHARACTERS_PER_TOKEN

    def knows(self, types: list[str]) -> np.ndarray:
        return self.vocabulary.lookup(types) >= 0

    def attribute_tokens(self, text: Tokens, directions: np.ndarray) -> Attribution:
        """Integrated gradients (Sundararajan et al. 2017), on the straight path from zero vectors to the text's."""
        with torch.enable_grad(), torch_threads(1):
            [(_, batch)] = self.loader(text)(1, None)
            vectors = self.network.embed(batch).detach()
            alphas = (torch.arange(PATH_POINTS, device=vectors.device) + 0.5) / PATH_POINTS
            pushes = vectors.new_zeros(*batch.ids.shape, directions.shape[1])
            for some in alphas.split(max(1, batching.MOST_TOKENS // (len(text.ids) + 1))):
                path = (vectors[:, None] * some[:, None, None]).flatten(1, 2).requires_grad_()
                logits = self.network.classify(path, batch.chunks.repeated(len(some)))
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


def on_gpu(model: RecurrentModel, device: str, may_download: bool) -> RecurrentModel:
    return replace(model, network=copy.deepcopy(model.network).to(device))
