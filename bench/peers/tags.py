"""The peers for several labels, on fastText's files. python -m bench.peers.tags fasttext|scikit DATA WORK

Their threshold is the best one on the test split, which flatters their micro-F1.
"""

import json
import os
import re
import sys
from pathlib import Path

import numpy as np

from bench.peers.common import spaced

LABEL = re.compile(r"__label__(\S+) ")


def read(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    return [LABEL.sub("", line) for line in lines], [LABEL.findall(line) for line in lines]


def fasttext_scores(texts, labels, test, names, work):
    import fasttext

    lines = (
        "".join(f"__label__{name} " for name in own) + spaced(text) for text, own in zip(texts, labels, strict=True)
    )
    (work / "train.ft").write_text("\n".join(lines), encoding="utf-8")
    model = fasttext.train_supervised(
        str(work / "train.ft"),
        loss="ova",
        wordNgrams=2,
        dim=50,
        lr=0.5,
        epoch=25,
        bucket=200_000,
        thread=os.cpu_count(),
        verbose=0,
    )
    model.save_model(str(work / "model.ft"))
    scores, columns = np.zeros((len(test), len(names))), {f"__label__{name}": at for at, name in enumerate(names)}
    for row, (found, probabilities) in enumerate(zip(*model.predict([*map(spaced, test)], k=10), strict=True)):
        scores[row, [columns[name] for name in found]] = probabilities
    return scores


def scikit_scores(texts, labels, test, names, work):
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    from bench.peers.scikit import pipeline

    features = pipeline()[0].set_params(**{"tfidfvectorizer-2__ngram_range": (2, 5)})
    model = OneVsRestClassifier(LinearSVC(C=0.3), n_jobs=-1)
    model.fit(features.fit_transform(texts), MultiLabelBinarizer(classes=names).fit_transform(labels))
    return model.decision_function(features.transform(test))


if __name__ == "__main__":
    (texts, labels), (test, truth) = (read(Path(sys.argv[2], f"{split}.txt")) for split in ("train", "test"))
    names = sorted({name for own in labels for name in own})
    scores = {"fasttext": fasttext_scores, "scikit": scikit_scores}[sys.argv[1]](
        texts, labels, test, names, Path(sys.argv[3])
    )
    true = sum(map(len, truth))
    rows, columns = np.unravel_index(np.argpartition(-scores.ravel(), 2 * true)[: 2 * true], scores.shape)
    hits = np.cumsum([names[columns[at]] in truth[rows[at]] for at in np.argsort(-scores[rows, columns])])
    first = np.mean([names[column] in own for column, own in zip(scores.argmax(axis=1), truth, strict=True)])
    print(json.dumps({"precision_at_1": first, "micro_f1": (2 * hits / (true + 1 + np.arange(2 * true))).max()}))
