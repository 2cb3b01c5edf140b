"""Finding rows by their text and label."""

import numpy as np
import pyarrow.compute as pc

from sentilab.backend.data.corpus import Split

MAX_QUERY = 10_000  # characters of a query that count; Arrow's matcher fails on patterns far longer


def find(split: Split, query: str, among: np.ndarray | None = None) -> np.ndarray:
    """The numbers of the rows within a mask that contain `query`, literally but in any case. Releases the GIL."""
    wanted = np.ones(len(split), np.bool_) if among is None else among.copy()
    if query:
        pattern = query[:MAX_QUERY].encode(errors="replace")
        wanted &= np.asarray(pc.match_substring(split.texts, pattern, ignore_case=True))
    return np.flatnonzero(wanted)
