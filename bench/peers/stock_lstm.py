"""The stock LSTM: 64/64, batches of similar length, max-pooling, fused AdamW, one cycle, two epochs on all rows.

python -m bench.peers.stock_lstm DATA [DEVICE]
"""

import json
import sys
import time
from collections import Counter

import torch
from torch import nn

from bench.peers.common import read, spaced

BATCH, EPOCHS, WORDS, SIZE = 32, 2, 30_000, 64


class Stock(nn.Module):
    def __init__(self, labels):
        super().__init__()
        self.embedding = nn.Embedding(WORDS + 2, SIZE, padding_idx=0)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.lstm = nn.LSTM(SIZE, SIZE, batch_first=True)
        self.out = nn.Sequential(nn.Dropout(0.2), nn.Linear(SIZE, labels))

    def forward(self, ids):
        padding = ids == 0
        if self.training:
            ids = ids.masked_fill((torch.rand_like(ids, dtype=torch.float32) < 0.1) & ~padding, 1)
        states, _ = self.lstm(self.embedding(ids))
        return self.out(states.masked_fill(padding[:, :, None], -1).max(1).values)


def batches(texts, labels, numbers, device):
    ids = [torch.tensor([numbers.get(word, 1) for word in words] or [1]) for words in texts]
    order = sorted(torch.randperm(len(ids)).tolist(), key=lambda row: len(ids[row]))
    groups = (order[start : start + BATCH] for start in range(0, len(order), BATCH))
    return [
        (
            nn.utils.rnn.pad_sequence([ids[row] for row in rows], batch_first=True).to(device),
            torch.tensor([labels[row] for row in rows], device=device),
        )
        for rows in groups
    ]


def run(train, test, device="cpu"):
    torch.manual_seed(42)
    torch.set_flush_denormal(True)
    codes = {label: code for code, label in enumerate(sorted(set(train[1])))}
    words = [[spaced(text.replace("<br />", " ")).split() for text in texts] for texts, _ in (train, test)]
    common = Counter(word for text in words[0] for word in text).most_common(WORDS)
    numbers = {word: number for number, (word, _) in enumerate(common, 2)}
    learn, score = (
        batches(texts, [codes[label] for label in labels], numbers, device)
        for texts, (_, labels) in zip(words, (train, test), strict=True)
    )
    model = Stock(len(codes)).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=EPOCHS * len(learn))

    started = time.perf_counter()  # the loop alone
    for _ in range(EPOCHS):
        for number in torch.randperm(len(learn)).tolist():
            ids, labels = learn[number]
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(model(ids), labels)
            loss.backward()
            optimiser.step()
            schedule.step()
    loss.item()  # waits for a GPU
    seconds = time.perf_counter() - started

    model.eval()
    with torch.no_grad():
        right = sum(int((model(ids).argmax(1) == labels).sum()) for ids, labels in score)
    return {"test_accuracy": right / len(test[1]), "train_seconds": seconds}


if __name__ == "__main__":
    print(json.dumps(run(read(sys.argv[1], "train"), read(sys.argv[1], "test"), *sys.argv[2:])))
