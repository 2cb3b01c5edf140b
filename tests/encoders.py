"""Tiny pretrained models, with random weights and the demo's words."""

import re

import torch
from transformers import BertConfig, BertForSequenceClassification, BertModel, BertTokenizer

from sentilab.backend.io.locate import DEMO

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]", "sep", "query"]
WORDS += sorted(set(re.findall(r"\w+|[^\w\s]", DEMO.read_text().lower())) - set(WORDS))


def _saved(kind, folder, positions=64, **more):
    sizes = {"hidden_size": 48, "intermediate_size": 160, "num_attention_heads": 2, "num_hidden_layers": 1}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = kind(
            BertConfig(vocab_size=10_000, max_position_embeddings=positions, initializer_range=0.1, **sizes, **more)
        )
    model.save_pretrained(folder)
    BertTokenizer({word: number for number, word in enumerate(WORDS)}, model_max_length=positions).save_pretrained(
        folder
    )
    return folder


def tiny_encoder(folder, positions=64):
    return _saved(BertModel, folder, positions)


def tiny_classifier(folder):
    return _saved(BertForSequenceClassification, folder, id2label={0: "UP", 1: "DOWN"})
