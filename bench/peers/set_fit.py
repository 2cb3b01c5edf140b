"""SetFit with its defaults: DATA ENCODER WORK"""

import json
import sys
import time

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

from bench.peers.common import read

if __name__ == "__main__":
    data, encoder, work = sys.argv[1:]
    (texts, labels), (test_texts, truth) = read(data, "train"), read(data, "test")
    model, started = SetFitModel.from_pretrained(encoder), time.perf_counter()
    rows = Dataset.from_dict({"text": [f"query: {text}" for text in texts], "label": list(labels)})
    Trainer(model, TrainingArguments(output_dir=work, save_strategy="no", report_to="none"), rows).train()
    seconds = time.perf_counter() - started
    answers = model.predict([f"query: {text}" for text in test_texts], as_numpy=True)
    print("\n" + json.dumps({"test_accuracy": float((answers == truth).mean()), "train_seconds": seconds}))
