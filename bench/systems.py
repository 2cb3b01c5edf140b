"""Us and the peers, called as libraries. Each trial has a process of its own, which shows its peak memory."""

import multiprocessing
import os
import resource
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.measure import megabytes
from bench.peers.common import spaced


@dataclass(frozen=True)
class Trial:
    predicted: np.ndarray
    confidence: np.ndarray  # NaN where the system has none
    seconds: float  # to train and predict
    megabytes: float


def ngram(texts, labels, test):
    from sentilab import TextClassifier

    model = TextClassifier().fit(texts, labels)
    probabilities = model.predict_proba(test)
    return model.classes_[probabilities.argmax(axis=1)], lambda: probabilities.max(axis=1)


def scikit_learn(texts, labels, test):
    """LinearSVC has no probabilities. A temperature from three folds gives it some, outside its time."""
    from sklearn.calibration import CalibratedClassifierCV

    from bench.peers.scikit import pipeline

    features, svm = (model := pipeline())[0], model[1]
    train, tested = features.fit_transform(texts), features.transform(test)

    def confidence():
        if not np.unique(labels, return_counts=True)[1].min() >= 3 or len(set(labels)) > 200:
            return np.full(len(test), np.nan)
        calibrated = CalibratedClassifierCV(svm, method="temperature", cv=3, ensemble=False).fit(train, labels)
        return calibrated.predict_proba(tested).max(axis=1)

    return svm.fit(train, labels).predict(tested), confidence


def fast_text(texts, labels, test):
    import fasttext

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.ft")
        path.write_text("".join(f"__label__{y} {spaced(x)}\n" for x, y in zip(texts, labels, strict=True)), "utf-8")
        epochs = max(25, 25_000 // len(texts))  # on few rows, it would learn nothing in 25
        model = fasttext.train_supervised(
            str(path), wordNgrams=2, dim=50, lr=0.5, epoch=epochs, thread=os.cpu_count(), verbose=0
        )
    answers, probabilities = model.predict([*map(spaced, test)])
    return np.array([int(a[0].removeprefix("__label__")) for a in answers]), lambda: np.ravel(probabilities)


SYSTEMS = {"`ngram`": ngram, "scikit-learn": scikit_learn, "fastText": fast_text}


def trial(system, train, test):
    """`train` and `test` are data frames with `text` and a whole number as `label`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["sentilab.backend.compiled", "sentilab.estimator", "bench.peers.scikit", "pandas"])
    with ProcessPoolExecutor(1, context) as process:
        return process.submit(_timed, system, [*train.text], train.label.to_numpy(), [*test.text]).result()


def _timed(system, texts, labels, test):
    warnings.simplefilter("ignore")
    if system is ngram:  # loads the compiled kernels, as the others have been imported
        ngram([f"w{row} {row % 30}" for row in range(90)], np.arange(90) % 30, ["w"])
    started = time.perf_counter()
    predicted, confidence = system(texts, labels, test)
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Trial(predicted, confidence(), seconds, megabytes(peak))
