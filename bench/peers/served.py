"""A peer behind plain FastAPI: `python -m bench.peers.served scikit|sentence-transformers DATA PORT`."""

import sys
from pathlib import Path

import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from sentilab.backend.models.encoder.pretrained import SMALL


class Question(BaseModel):
    texts: list[str]


def trained(kind, rows):
    """Its function from texts to probabilities, and its labels."""
    if kind == "scikit":
        model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=10))
        return model.fit(rows.text, rows.label).predict_proba, model.classes_.tolist()
    from sentence_transformers import SentenceTransformer

    encoder, rows = SentenceTransformer(SMALL[0], device="cpu"), rows.groupby("label").head(10)
    head = LogisticRegression().fit(encoder.encode(list(rows.text)), rows.label)  # only its speed counts
    return lambda texts: head.predict_proba(encoder.encode(texts)), head.classes_.tolist()


if __name__ == "__main__":
    probabilities, labels = trained(sys.argv[1], pd.read_csv(Path(sys.argv[2]) / "train.csv"))
    app = FastAPI()

    @app.post("/predict")
    def predict(question: Question):
        rows = (dict(zip(labels, row, strict=True)) for row in probabilities(question.texts).tolist())
        return {"predictions": [{"label": max(row, key=row.get), "probabilities": row} for row in rows]}

    uvicorn.run(app, port=int(sys.argv[3]), log_level="warning")
