"""What the peers share. None of them imports sentilab."""

import csv
import re
from pathlib import Path

_PUNCTUATION_OR_HAN = re.compile(r"([^\w\s']|[\u4e00-\u9fff])")


def read(folder: str, split: str) -> tuple[list[str], list]:
    """The texts and labels of `split.parquet` or `split.csv`, by the quickest reader at hand."""
    path = Path(folder, f"{split}.parquet")
    if path.exists():
        import pyarrow.parquet as pq

        table = pq.ParquetFile(path).read()
        return table["text"].to_pylist(), table["label"].to_pylist()
    with path.with_suffix(".csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def spaced(text: str) -> str:
    """Lower case, on one line, with spaces around punctuation and Chinese characters."""
    return _PUNCTUATION_OR_HAN.sub(r" \1 ", text.lower()).replace("\n", " ").replace("\r", " ")
