"""fastText with bigrams. python -m bench.peers.fast_text train|predict DATA WORK [DIM EPOCHS]"""

import json
import os
import random
import sys
import time
from pathlib import Path

import fasttext

from bench.peers.common import read, spaced

if __name__ == "__main__":
    action, data, work = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    if action == "train":
        lines = [f"__label__{label} {spaced(text)}\n" for text, label in zip(*read(data, "train"), strict=True)]
        random.Random(0).shuffle(lines)
        (work / "train.ft").write_text("".join(lines), encoding="utf-8")
    texts, truth = read(data, "test")
    texts = [spaced(text) for text in texts]
    started = time.perf_counter()
    if action == "train":
        size, epochs = map(int, sys.argv[4:])
        model = fasttext.train_supervised(
            str(work / "train.ft"), wordNgrams=2, dim=size, lr=0.5, epoch=epochs, thread=os.cpu_count(), verbose=0
        )
        model.save_model(str(work / "model.ft"))
    else:
        model = fasttext.load_model(str(work / "model.ft"))
    answers, _ = model.predict(texts)
    right = sum(answer[0] == f"__label__{label}" for answer, label in zip(answers, truth, strict=True))
    print(json.dumps({"test_accuracy": right / len(truth), "tool_seconds": time.perf_counter() - started}))
