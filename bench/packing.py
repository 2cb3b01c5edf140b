"""One epoch of classic-lstm beside the original's packed loop. python -m bench.packing DATA [BATCHES]

The packed epoch takes many minutes, so by default it is scaled up, by tokens, from its first batches.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import torch
from torch import nn

from bench.measure import hardware, print_table
from sentilab.backend.cpus import tune_libraries
from sentilab.backend.data.source import Source
from sentilab.backend.data.splits import partition
from sentilab.backend.io.load import load
from sentilab.backend.models.recurrent.training import fit_tokens
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.models.task import Examples, Task
from sentilab.backend.text.tokenizer import tokenize


def packed_seconds(rows, config, batches):
    embedding, lstm = nn.Embedding(len(rows.inputs.types), config.embedding), nn.LSTM(config.embedding, config.hidden)
    head = nn.Sequential(nn.Linear(config.hidden, config.head), nn.ReLU(), nn.Linear(config.head, 2))
    optimiser = torch.optim.Adam(nn.ModuleList([embedding, lstm, head]).parameters(), config.learning_rate)
    texts = torch.tensor(rows.inputs.ids).long().split(rows.inputs.lengths.tolist())
    order = np.random.default_rng(0).permutation(len(rows))[: batches * config.batch_size]
    started = time.perf_counter()
    for batch in np.array_split(order, batches):
        vectors = embedding(nn.utils.rnn.pad_sequence([texts[row] for row in batch]))
        _, (state, _) = lstm(
            nn.utils.rnn.pack_padded_sequence(vectors, rows.inputs.lengths[batch], enforce_sorted=False)
        )
        optimiser.zero_grad()
        nn.functional.cross_entropy(head(state[-1]), torch.tensor(rows.y[batch]).long()).backward()
        optimiser.step()
    return (time.perf_counter() - started) * len(rows.inputs.ids) / rows.inputs.lengths[order].sum()


def our_seconds(target, rows, config):
    started = time.perf_counter()
    fit_tokens(replace(config, epochs=1), Task(target, rows, len(rows)))
    return time.perf_counter() - started


if __name__ == "__main__":
    config, batches = PRESETS["classic-lstm"].config, int(sys.argv[2]) if sys.argv[2:] else 60
    parts = partition(load(Source(sys.argv[1])), config.validation, 42)
    rows = Examples(tokenize(parts.train.texts, config.tokenizer), parts.train.labels)
    theirs = packed_seconds(rows, config, batches)  # under torch's default settings
    tune_libraries()  # ours runs in a new process, set up as the commands are
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        ours = pool.submit(our_seconds, parts.target, rows, config).result()
    print_table(
        f"A classic-lstm epoch on {hardware()}",
        ["batching", "epoch", "times ours"],
        ["sentilab, a whole epoch", f"{ours:.1f} s", 1],
        [f"packed, scaled up from {batches} batches", f"{theirs:.0f} s", f"{theirs / ours:.0f}"],
    )
