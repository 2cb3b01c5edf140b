"""Following the quotes of delimited text.

Arrow's parser forgives a quote that never closes, or closes in mid-cell, and so merges rows in silence. This scan finds
such quotes, at the speed of numpy, and also the line ends at which a block can safely be cut.
"""

from dataclasses import dataclass

import numpy as np

from backend.data.readers.textfile import TextFile


@dataclass
class Quoting:
    cuts: set[int]  # the offsets in the file's UTF-8 at which a block of whole rows ends
    fault: int | None = None  # the offset of the first quote that opens a cell and does not close it properly
    bare: bool = False  # a quote inside an unquoted cell, which no program that quotes would write
    multiline: bool = False  # a line end inside a quoted cell


def scan(file: TextFile, delimiter: str, start: int, spaced: bool) -> Quoting:
    """Scan the file from offset `start`, where a row begins. With `spaced`, spaces may precede a cell."""
    found = Quoting(set())
    is_edge = np.zeros(256, np.bool_)
    is_edge[list(f"{delimiter}\r\n".encode())] = True
    offset, opened = start, None
    for block in file.blocks(start, checked=False):
        cut = len(block) if opened is None else 0
        if b'"' in block:
            data = np.frombuffer(b"\n" + block + b"\n", np.uint8)
            quotes = np.flatnonzero(data == ord('"'))
            apart = np.diff(quotes) > 1
            firsts, lasts = quotes[np.r_[True, apart]], quotes[np.r_[apart, True]]  # of each run of quotes
            previous = firsts - 1
            if spaced:
                previous = np.maximum.accumulate(np.where(data == ord(" "), 0, np.arange(len(data))))[previous]
            odd, at_start = (lasts - firsts) & 1 == 0, is_edge[data[previous]]
            # An odd run at the start of a cell opens or closes it. Anywhere else, it leaves us outside quotes.
            toggles = np.cumsum(odd & at_start) + (opened is not None)
            after = (toggles - np.maximum.accumulate(np.where(odd & ~at_start, toggles, 0))) & 1 == 1
            before = np.r_[opened is not None, after[:-1]]
            openings = np.r_[opened or 0, firsts[~before & at_start] + offset - 1]
            bad = np.flatnonzero((before | at_start) & ~after & ~is_edge[data[lasts + 1]])
            found.bare |= bool(np.any(~before & ~at_start))
            if len(bad):
                found.fault = int(openings[np.count_nonzero((~before & at_start)[: bad[0] + 1])])
                return found
            cut = len(block)
            if after[-1] or delimiter == "\t":
                ends = np.flatnonzero(data[1:-1] == ord("\n" if b"\n" in block else "\r")) + 1
                inside = np.r_[opened is not None, after][np.searchsorted(firsts, ends)]
                found.multiline |= bool(inside.any())
                cut = int(ends[~inside].max(initial=0)) if after[-1] else cut
            opened = int(openings[-1]) if after[-1] else None
        if cut:
            found.cuts.add(offset + cut)
        offset += len(block)
    found.fault = opened
    return found
