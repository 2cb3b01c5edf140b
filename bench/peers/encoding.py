"""The rate of encoding, and a probe's cross-validated accuracy: SYSTEM DATA ENCODER COUNT [DEVICE]"""

import json
import random
import sys
import time
from dataclasses import replace

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

from bench.peers.common import read
from sentilab.backend.models.encoder.config import EmbedConfig
from sentilab.backend.models.encoder.preparation import USUAL_TOKENS, prepared
from sentilab.backend.models.encoder.pretrained import find
from sentilab.backend.models.encoder.probe import centre_and_spread
from sentilab.backend.models.encoder.runners import GpuRunner
from sentilab.backend.progress import silent


def ours(name, device="cpu"):
    encoder = prepared(find(name, silent), EmbedConfig(), silent)
    if device != "cpu":
        encoder = replace(encoder, runner=GpuRunner(encoder, device))
    return lambda texts: encoder.encode(texts).vectors


def theirs(name, device="cpu"):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, device=device)
    model.max_seq_length = USUAL_TOKENS
    return lambda texts: model.encode(texts, prompt="query: ")


if __name__ == "__main__":
    system, data, name, count, *device = sys.argv[1:]
    texts, labels = zip(*random.Random(0).sample([*zip(*read(data, "train"), strict=True)], int(count)), strict=True)
    encode = (ours if system == "sentilab" else theirs)(name, *device)
    encode(["warm"])
    started = time.perf_counter()
    vectors = encode(list(texts))
    rate, (centre, spread) = len(texts) / (time.perf_counter() - started), centre_and_spread(vectors)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
    accuracy = cross_val_score(LogisticRegression(), (vectors - centre) / spread, labels, cv=folds).mean()
    print(json.dumps({"texts_per_second": rate, "accuracy": accuracy}))
