"""Data and an encoder for a machine that has neither: made-up words, and random weights."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

VOCABULARY, TELLING_WORDS = 30_000, 400
LETTERS = np.array(list("abcdefghijklmnopqrstuvwxyz"))
WORDS = np.unique(["".join(row) for row in np.random.default_rng(0).choice(LETTERS, (VOCABULARY, 5))])


def write_reviews(folder: Path, rows: int) -> Path:
    """Two splits of so many rows, with IMDB's lengths and Zipf's frequencies. Some words lean towards each label."""
    rng, frequencies = np.random.default_rng(rows), 1 / np.arange(1, len(WORDS) + 1)
    folder.mkdir()
    for split in ("train", "test"):
        labels, lengths = rng.integers(2, size=rows), rng.lognormal(5.25, 0.62, rows).astype(int) + 1
        ids = rng.choice(len(WORDS), lengths.sum(), p=frequencies / frequencies.sum())
        leans = np.repeat(labels, lengths) ^ (rng.random(len(ids)) < 0.25)
        ids = np.where(
            rng.random(len(ids)) < 0.04, 100 + 2 * rng.integers(TELLING_WORDS // 2, size=len(ids)) + leans, ids
        )
        texts = [" ".join(text) for text in np.split(WORDS[ids].astype(object), lengths.cumsum()[:-1])]
        pq.write_table(pa.table({"text": texts, "label": labels}), folder / f"{split}.parquet")
    return folder


def write_encoder(folder: Path, layers: int = 12) -> Path:
    """Of the shape of e5-small-v2, the default."""
    from transformers import BertConfig, BertModel, BertTokenizer, logging, set_seed

    set_seed(0)
    logging.disable_progress_bar()
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.tolist()]
    config = BertConfig(vocab_size=len(tokens), hidden_size=384, intermediate_size=1536, num_hidden_layers=layers)
    BertModel(config).save_pretrained(folder)
    BertTokenizer({token: number for number, token in enumerate(tokens)}, model_max_length=512).save_pretrained(folder)
    return folder
