"""Following the quotes of delimited text.

Arrow's parser forgives a quote that never closes, or closes in mid-cell, and so merges rows in silence. This scan finds
such quotes, at the speed of numpy, and also the line ends at which a block can safely be cut.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from sentilab.backend.io.readers import textfile

_QUOTE = ord('"')


class Scan:
    """Starts at offset `start` of a file's UTF-8, where a row begins. With `spaced`, spaces may precede a cell."""

    def __init__(self, delimiter: str, spaced: bool, start: int, by_line: bool = False) -> None:
        self.fault: int | None = None  # the offset of the first quote that opens a cell and does not close it properly
        self.overlong: int | None = None  # that of the first row past the limit, from which on no rows are given
        self.bare = False  # a quote inside an unquoted cell, which no program that quotes would write
        self.multiline = False  # a line end inside a quoted cell; sure to be noticed only with `by_line`
        self._by_line, self._spaced, self._offset = by_line, spaced, start
        self._opened: int | None = None  # the offset of the quote that opened the cell we are in
        self._is_edge = np.zeros(256, np.bool_)
        self._is_edge[list(f"{delimiter}\r\n".encode())] = True

    def whole_rows(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Blocks of whole lines, cut anew so that they end where a row does. They stop at a fault."""
        rest = b""
        for block in blocks:
            cut = self._follow(block) if b'"' in block else len(block) if self._opened is None else 0
            if self.fault is not None:
                return
            self._offset += len(block)
            if self.overlong is not None:
                continue
            if cut:
                yield rest + block[:cut]
            rest = block[cut:] if cut else rest + block
            if len(rest) > textfile.MAX_ROW_BYTES:
                self.overlong = self._offset - len(rest)
        self.fault = self._opened

    def _follow(self, block: bytes) -> int:
        """Note what the quotes of a block do, and return the length of the rows that end in it."""
        # With a line end as the last byte, every quote has a byte after it, and one at position 0 has an edge before.
        data = np.frombuffer(block if block.endswith((b"\n", b"\r")) else block + b"\n", np.uint8)
        quotes, inside, is_edge = np.flatnonzero(data == _QUOTE), self._opened is not None, self._is_edge
        apart = np.diff(quotes) > 1
        firsts, lasts = quotes[_after(True, apart)], quotes[np.append(apart, True)]  # of each run of quotes
        previous = firsts - 1
        if self._spaced:
            previous = np.maximum.accumulate(np.where(data == ord(" "), -1, np.arange(len(data))))[previous]
        odd, at_start = (lasts - firsts) & 1 == 0, is_edge.take(data.take(previous))
        # An odd run at the start of a cell opens or closes it. Anywhere else, it leaves us outside quotes.
        toggles = np.cumsum(odd & at_start, dtype=np.int32) + inside
        after = (toggles - np.maximum.accumulate(toggles * (odd & ~at_start))) & 1 == 1
        before = _after(inside, after[:-1])
        opens = ~before & at_start
        self.bare |= not (before | at_start).all()

        def opening(run: int) -> int | None:
            """The offset of the quote that opened the cell in which a run stands."""
            earlier = np.flatnonzero(opens[: run + 1])
            return self._offset + int(firsts[earlier[-1]]) if len(earlier) else self._opened

        if (bad := (before | at_start) & ~after & ~is_edge.take(data.take(lasts + 1))).any():
            self.fault = opening(int(bad.argmax()))
            return 0
        self._opened = opening(len(firsts)) if after[-1] else None
        if not after[-1] and not self._by_line:
            return len(block)
        ends = np.flatnonzero(data[: len(block)] == ord("\n" if b"\n" in block else "\r"))
        quoted = _after(inside, after)[np.searchsorted(firsts, ends)]
        self.multiline |= bool(quoted.any())
        return int(ends[~quoted].max(initial=-1)) + 1 if after[-1] else len(block)


def _after(first: bool, rest: np.ndarray) -> np.ndarray:
    return np.concatenate([[first], rest])
