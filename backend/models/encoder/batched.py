"""A stored encoder as a torch network again, which reads texts in batches of similar length."""

import numpy as np
import torch

from sentilab.backend.errors import UserError, describe
from sentilab.backend.models.encoder.export import PROBES, are_alike, restore_weights
from sentilab.backend.models.encoder.network import SentenceEncoder, SequenceClassifier
from sentilab.backend.models.encoder.pretrained import Pretrained
from sentilab.backend.models.encoder.runtime import Encoder
from sentilab.backend.models.neural.gpus import float32_precision

MOST_TOKENS = 1 << 14  # in a batch


class Batched:
    """Its activations are not rounded to int8, so its vectors differ a little from ONNX Runtime's."""

    def __init__(self, encoder: Encoder, original: Pretrained, device: str, is_classifier: bool) -> None:
        self._width, self._device = encoder.description.width, torch.device(device)
        self._network = (SequenceClassifier if is_classifier else SentenceEncoder)(original, encoder.description.prompt)
        refusal = f"{original.name} cannot run on {device}, so add --device cpu."
        if not set(encoder.weights) <= restore_weights(self._network, encoder.weights):
            raise UserError(f"{refusal} Its layers are not those that the run has weights for.")
        self._network.to(device)
        probes = encoder.token_ids(PROBES)
        try:
            found = self.run(probes)
        except ValueError as error:  # some decoders take no padding
            raise UserError(f"{refusal} {describe(error)}") from error
        if not all(map(are_alike, found, map(encoder.run, probes))):
            raise UserError(f"{refusal} Its results differ from the run's.")

    @torch.no_grad()
    def run(self, ids: list[np.ndarray]) -> np.ndarray:
        vectors, lengths = np.zeros((len(ids), self._width), np.float32), np.array([*map(len, ids)])
        order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        while len(order):
            rows, order = np.split(order, [max(1, MOST_TOKENS // lengths[order[0]])])
            with float32_precision("tf32"):
                found = self._network(*self._network.padded([ids[row] for row in rows.tolist()], self._device))
            vectors[rows] = found.cpu().numpy()
        return vectors
