"""Smaller and larger data made from a real set. python -m bench.resize FOLDER OUT TIMES"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq


def resized(folder: Path, out: Path, times: float) -> None:
    """Fewer rows are a sample. More rows are copies that each have one word in ten swapped for a random other, so
    that, as in real data, more rows bring new n-grams."""
    rng = np.random.default_rng(0)
    out.mkdir(parents=True, exist_ok=True)
    for split in ("train", "test"):
        table = pq.read_table(folder / f"{split}.parquet")
        if times <= 1:
            table = table.take(rng.permutation(len(table))[: round(len(table) * times)])
        else:
            words = pc.ascii_split_whitespace(table["text"]).combine_chunks()
            copies, count = [table], len(words.values)
            for _ in range(round(times) - 1):
                picks = np.where(rng.random(count) < 0.1, rng.integers(count, size=count), np.arange(count))
                texts = pc.binary_join(pa.ListArray.from_arrays(words.offsets, words.values.take(picks)), " ")
                copies.append(table.set_column(0, table.field(0), texts))
            table = pa.concat_tables(copies)
        pq.write_table(table, out / f"{split}.parquet", row_group_size=25_000)


if __name__ == "__main__":
    resized(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
