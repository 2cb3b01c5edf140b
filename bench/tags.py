"""Several labels for a text: many tags on cooking, and a few overlapping ones on texts joined from three sets."""

import numpy as np
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier

from bench.grid import splits
from bench.measure import SENTILAB, median, peer, print_table, run_parts, side_by_side
from bench.peers.scikit import pipeline
from sentilab import TextClassifier


def _rows(results):
    for name, runs in results.items():
        figures = (f"{median(runs, what):.3f}" for what in ("precision_at_1", "micro_f1"))
        yield [name, *figures, f"{median(runs):.1f} s", f"{median(runs, 'megabytes'):,.0f} MB"]


HEADER = ["system", "precision at 1", "micro-F1", "whole process", "peak memory"]


def cooking(data, work):
    folder = data / "multilabel/cooking"
    commands = {
        "`ngram`": lambda seed: [SENTILAB, "train", folder, "--seed", seed, "--json"],
        "fastText": lambda _: peer("tags", "fasttext", folder, work),
    }
    results = side_by_side(commands, 3) | side_by_side(
        {"scikit-learn": lambda _: peer("tags", "scikit", folder, work)}, 1
    )
    print_table("Cooking", HEADER, *_rows(results))


def others(data, work):
    train = [SENTILAB, "train", data / "multilabel/cooking", "--json", "--model"]
    print_table(
        "Cooking", HEADER, *_rows(side_by_side({f"`{m}`": lambda _, m=m: [*train, m] for m in ("auto", "lstm")}, 1))
    )


def joined(data, side, count):
    """A sentence of SST-2 and, in some rows, a question of TREC or a request of banking77."""
    rng, sets = (
        np.random.default_rng(side),
        [splits(data / "suite" / name)[side] for name in ("sst2", "trec", "banking77")],
    )
    review, question, request = (rows.sample(count, replace=True, random_state=side) for rows in sets)
    asks, requests = rng.random((2, count)) < [[0.4], [0.3]]
    texts = (
        review.text.to_numpy(object)
        + " "
        + question.text.to_numpy(object) * asks
        + " "
        + request.text.to_numpy(object) * requests
    )
    marks = [
        review.label == 0,
        *(asks & (question.label == n) for n in (2, 3, 4)),
        *(requests & (request.label // 4 == n) for n in (3, 9)),
    ]
    return list(texts), np.column_stack(marks).astype(int)


def few(data, work):
    rows, (test, truth) = [], joined(data, 1, 4000)
    for count in (500, 5000):
        train, (features, svm) = joined(data, 0, count), pipeline()
        theirs = OneVsRestClassifier(svm.set_params(class_weight="balanced")).fit(
            features.fit_transform(train[0]), train[1]
        )
        answers = {
            "`ngram`": TextClassifier().fit(*train).predict(test),
            "scikit-learn": theirs.predict(features.transform(test)),
        }
        for name, found in answers.items():
            rows.append(
                [f"{count:,}", name, *(f"{f1_score(truth, found, average=kind):.3f}" for kind in ("micro", "macro"))]
            )
    print_table("Six labels, on 48% to 1.5% of the rows", ["rows", "system", "micro-F1", "macro-F1"], *rows)


if __name__ == "__main__":
    run_parts("tags", __doc__, cooking, others, few)
