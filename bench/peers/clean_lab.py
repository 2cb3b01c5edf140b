"""cleanlab on TF-IDF, with logistic regression in five folds. python -m bench.peers.clean_lab FILE OUT NGRAMS"""

import sys

import numpy as np
import pyarrow.parquet as pq
from cleanlab.rank import get_label_quality_scores
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

if __name__ == "__main__":
    table = pq.read_table(sys.argv[1])
    _, y = np.unique(table["label"].to_numpy(), return_inverse=True)
    features = TfidfVectorizer(ngram_range=(1, int(sys.argv[3])), sublinear_tf=True).fit_transform(
        table["text"].to_pylist()
    )
    probabilities = cross_val_predict(
        LogisticRegression(C=10, max_iter=1000), features, y, cv=5, method="predict_proba"
    )
    np.save(sys.argv[2], 1 - get_label_quality_scores(y, probabilities))
