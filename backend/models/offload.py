"""Predicting on a GPU, where that pays."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from sentilab.backend import devices
from sentilab.backend.cpus import thread_count
from sentilab.backend.errors import UserError
from sentilab.backend.models.base import GainsFromGpu, Output, TextModel, Texts
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.registry import family_of
from sentilab.backend.progress import Progress

MULTIPLICATIONS_A_SECOND = 4e10  # on one core
SECONDS_TO_START = 10.0  # a guess at loading torch, CUDA and a network
SMALL_SECONDS = 0.05
SAMPLED_TEXTS = 200


def on_device(classifier: Classifier, asked: str) -> Classifier:
    """A model that cannot use a GPU keeps to the CPU, but a device that does not exist is refused all the same."""
    device = None if asked == "auto" else devices.choose(asked)
    if not isinstance(classifier.model, GainsFromGpu) or (device and not device.is_gpu):
        return classifier
    if device is None:
        return replace(classifier, offloaded=WhereItPays(classifier))
    return replace(classifier, offloaded=family_of(classifier.config).on_gpu(classifier.model, device.id, True).predict)


class WhereItPays:
    """The CPU, until the work that it has been given is worth the start of a GPU. A few texts always stay there.

    The work is estimated and not timed, so the same input gets the same answers.
    """

    def __init__(self, classifier: Classifier) -> None:
        self._model, self._family = classifier.model, family_of(classifier.config)
        self._seconds, self._has_failed = 0.0, False

    def __call__(self, texts: Texts, progress: Progress) -> Output:
        if (seconds := self._seconds_for(texts)) > SMALL_SECONDS and not self._has_failed:
            self._seconds += seconds
            try:
                if self._seconds > SECONDS_TO_START:
                    return self._moved.predict(texts, progress)
            except (UserError, RuntimeError):  # the card is full, or the encoder's files are not on this host
                self._has_failed = True
        return self._model.predict(texts, progress)

    @cached_property
    def _moved(self) -> TextModel:
        device = devices.choose("auto")
        return self._family.on_gpu(self._model, device.id, False) if device.is_gpu else self._model

    def _seconds_for(self, texts: Texts) -> float:
        assert isinstance(self._model, GainsFromGpu)
        sample = [len(str(texts[row])) for row in range(0, len(texts), 1 + len(texts) // SAMPLED_TEXTS)]
        multiplications = self._model.multiplications(np.array(sample)) * len(texts) / len(sample)
        return multiplications / MULTIPLICATIONS_A_SECOND / thread_count()
