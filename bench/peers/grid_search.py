"""GridSearchCV of six candidates, on all cores: `python -m bench.peers.grid_search DATA words|characters`."""

import json
import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from bench.grid import splits
from bench.peers.scikit import pipeline

if __name__ == "__main__":
    train, test = splits(Path(sys.argv[1]))
    words = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC())
    grid = {"linearsvc__C": [0.03, 0.1, 0.3, 0.6, 1, 3]}
    search = GridSearchCV(pipeline() if sys.argv[2] == "characters" else words, grid, cv=5, n_jobs=-1).fit(
        train.text, train.label
    )
    print(json.dumps({"test_accuracy": search.score(test.text, test.label)}))
