"""`transformers.Trainer` with batches of 32, and otherwise its defaults: DATA ENCODER EPOCHS DEVICE WORK"""

import json
import os
import sys
import time

from datasets import Dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

from bench.peers.common import read

if __name__ == "__main__":
    data, encoder, epochs, device, work = sys.argv[1:]
    if device.startswith("cuda:"):  # or it would take every card
        number, visible = int(device[5:]), os.environ.get("CUDA_VISIBLE_DEVICES")
        os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[number] if visible else str(number)
    tokenizer, names = AutoTokenizer.from_pretrained(encoder), sorted(set(read(data, "train")[1]))

    def rows(split):
        texts, labels = read(data, split)
        tokens = tokenizer([f"query: {text}" for text in texts], truncation=True, max_length=256)
        return Dataset.from_dict({**tokens, "label": [*map(names.index, labels)]})

    model, started = (
        AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=len(names)),
        time.perf_counter(),
    )
    arguments = TrainingArguments(
        work, num_train_epochs=int(epochs), per_device_train_batch_size=32, per_device_eval_batch_size=32,
        save_strategy="no", report_to="none", use_cpu=device == "cpu",
    )  # fmt: skip
    trainer = Trainer(model, arguments, train_dataset=rows("train"), processing_class=tokenizer)
    trainer.train()
    seconds, found = time.perf_counter() - started, trainer.predict(rows("test"))
    accuracy = float((found.predictions.argmax(1) == found.label_ids).mean())
    print("\n" + json.dumps({"test_accuracy": accuracy, "train_seconds": seconds}))
