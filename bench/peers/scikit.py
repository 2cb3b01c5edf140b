"""A scikit-learn script: TF-IDF of words and characters into LinearSVC. python -m bench.peers.scikit DATA WORK"""

import json
import sys
import time
from pathlib import Path

import joblib
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from bench.peers.common import read


def pipeline():
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), sublinear_tf=True)
    return make_pipeline(make_union(words, characters), LinearSVC(C=0.5))


if __name__ == "__main__":
    train, test = read(sys.argv[1], "train"), read(sys.argv[1], "test")
    started = time.perf_counter()
    model = pipeline().fit(*train)
    joblib.dump(model, Path(sys.argv[2], "model.joblib"))
    print(json.dumps({"test_accuracy": model.score(*test), "tool_seconds": time.perf_counter() - started}))
