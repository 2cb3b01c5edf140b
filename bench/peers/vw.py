"""Vowpal Wabbit on two labels: logistic loss, trigrams, 24 bits. python -m bench.peers.vw train|predict DATA WORK"""

import json
import random
import sys
import time
from pathlib import Path

import vowpalwabbit

from bench.peers.common import read, spaced


def write(folder, split, path):
    rows = list(zip(*read(folder, split), strict=True))
    if split == "train":
        random.Random(0).shuffle(rows)
    with path.open("w", encoding="utf-8") as file:
        for text, label in rows:
            file.write(f"{2 * int(label) - 1} | {spaced(text).replace(':', ';').replace('|', '/')}\n")
    return [int(label) for _, label in rows]


def vw(arguments):
    model = vowpalwabbit.Workspace(f"--quiet {arguments}")  # given a file, it reads it all in C++
    model.finish()


if __name__ == "__main__":
    action, data, work = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    if action == "train":
        write(data, "train", work / "train.vw")
    truth = write(data, "test", work / "test.vw")
    started = time.perf_counter()
    if action == "train":
        vw(f"-d {work}/train.vw --loss_function logistic --ngram 3 -b 24 -f {work}/model.vw")
    vw(f"-d {work}/test.vw -t -i {work}/model.vw -p {work}/scores.vw")
    seconds = time.perf_counter() - started
    scores = map(float, (work / "scores.vw").read_text().split())
    right = sum((score > 0) == label for score, label in zip(scores, truth, strict=True))
    print(json.dumps({"test_accuracy": right / len(truth), "tool_seconds": seconds}))
