"""Gradient size against steps back in time, for a trained run on its own data."""

import numpy as np
import torch

from sentilab.backend.cells.curve import STEPS_BACK, GradientCurve, caveats
from sentilab.backend.errors import UserError
from sentilab.backend.models.recurrent.model import RecurrentModel
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs.origin import open_data
from sentilab.backend.runs.run import Run
from sentilab.backend.runs.saved import load_model
from sentilab.backend.text.tokenizer import tokenize
from sentilab.backend.text.tokens import Tokens

TEXTS, SAMPLE = 128, 2000  # measured, and looked through for long ones
MOST_TOKENS = 500  # a longer text loses its start


def trained_curve(run: Run, progress: Progress = silent) -> GradientCurve:
    """The gradient of the run's prediction for each token's vector, counted back from the end of the text."""
    classifier = load_model(run)
    if not isinstance(model := classifier.model, RecurrentModel):
        raise UserError(f"Run '{run.name}' ({run.spec.model}) has no steps in time. Choose an rnn, lstm or gru run.")
    splits = open_data(run, progress).splits
    split = splits.get("test") or splits["train"]
    sample = split.take(np.random.default_rng(0).permutation(len(split))[:SAMPLE])
    texts = _long_texts(tokenize(sample.texts, model.tokenizer, progress))
    sizes = _gradient_sizes(model, texts, progress)
    back = np.arange(min(STEPS_BACK + 1, texts.lengths.min()))
    ends = sizes[texts.offsets[1:, None] - 1 - back]
    ends = ends[ends.any(axis=1)]
    if not len(ends):
        raise UserError(f"No gradient of run '{run.name}' reaches its tokens, so there is nothing to plot.")
    # Each text counts the same. A median would be 0 wherever pooling passes over most texts' token.
    mean_norms = (ends / ends.sum(axis=1, keepdims=True)).mean(axis=0)
    result = run.finished()
    return GradientCurve.of(
        run.name, mean_norms.tolist(), result.test_accuracy, model.config.cell, caveats(model.config, result)
    )


def _long_texts(tokens: Tokens) -> Tokens:
    """Texts that reach STEPS_BACK or, in short data, the longest quarter."""
    enough = min(STEPS_BACK + 1, max(1, np.quantile(tokens.lengths, 0.75, method="higher")))
    rows = np.flatnonzero(tokens.lengths >= enough)[:TEXTS]
    lengths = np.minimum(tokens.lengths[rows], MOST_TOKENS)
    return tokens.spans(tokens.offsets[rows + 1] - lengths, lengths)


def _gradient_sizes(model: RecurrentModel, texts: Tokens, progress: Progress) -> np.ndarray:
    """For each token, of the lead that its text's best label has over the next."""
    sizes = torch.zeros(len(texts.ids) + 1, dtype=torch.float64)  # the last takes the padding
    batches = model.loader(texts)(16, None)
    for done, (_, batch) in enumerate(batches):
        progress("Measuring gradients", done / len(batches))
        vectors = model.network.embed(batch).detach().requires_grad_()
        best, second = model.network.classify(vectors, batch.chunks).topk(2).values.T
        (gradient,) = torch.autograd.grad((best - second).sum(), vectors)
        sizes[batch.places] = gradient.double().norm(dim=2)
    return sizes.numpy()
