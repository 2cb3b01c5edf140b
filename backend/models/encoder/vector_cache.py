"""Vectors that have been computed before, by a hash of the encoder and the text. It holds no text."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import xxhash

MOST_BYTES_ON_DISK, MOST_BYTES_IN_MEMORY = 2**31, 2**28
CHECK_BYTES = 8
EVICTED_SHARE = 4  # when it is full, one in so many vectors goes: those that have not been used for longest


class VectorCache:
    """It is only a help: on a full disk or with a damaged file, the vectors are computed again."""

    def __init__(self, path: Path | None, most_bytes: int) -> None:
        self._path, self._most_bytes = path, most_bytes
        self._database: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def get(self, keys: list[bytes]) -> dict[bytes, np.ndarray]:
        found, chosen = {}, f"key IN ({', '.join('?' * len(keys))})"
        with suppress(sqlite3.Error, OSError), self._transaction() as database:
            rows = database.execute(f"SELECT key, vector FROM vectors WHERE {chosen}", keys)
            found = {
                key: np.frombuffer(blob, np.float32, offset=CHECK_BYTES) for key, blob in rows if _is_whole(key, blob)
            }
            database.execute(f"UPDATE vectors SET used = ? WHERE used < ? AND {chosen}", [_hour(), _hour(), *keys])
        return found

    def put(self, vectors: dict[bytes, np.ndarray]) -> None:
        rows = [(key, _hour(), _with_check(key, vector.tobytes())) for key, vector in vectors.items()]
        with suppress(sqlite3.Error, OSError), self._transaction() as database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            while _bytes_used(database) > self._most_bytes:
                oldest = f"ORDER BY used, rowid LIMIT 1 + (SELECT count(*) FROM vectors) / {EVICTED_SHARE}"
                if not database.execute(
                    f"DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors {oldest})"
                ).rowcount:
                    break

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._database is None:
                if self._path:
                    self._path.touch(0o600)
                database = sqlite3.connect(self._path or ":memory:", check_same_thread=False)
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, used INTEGER, vector BLOB)")
                self._database = database
            with self._database:
                yield self._database


def in_folder(folder: Path | None) -> VectorCache:
    """Without a folder, the one in this process's memory."""
    return VectorCache(folder / "vectors.sqlite", MOST_BYTES_ON_DISK) if folder else _in_memory()


@cache
def _in_memory() -> VectorCache:
    return VectorCache(None, MOST_BYTES_IN_MEMORY)


def _with_check(key: bytes, vector: bytes) -> bytes:
    """Hosts that share a disk but not its locks can mix up the database's pages."""
    return xxhash.xxh3_64_digest(key + vector) + vector


def _is_whole(key: bytes, blob: bytes) -> bool:
    return isinstance(blob, bytes) and blob == _with_check(key, blob[CHECK_BYTES:])


def _hour() -> int:
    return int(time.time() // 3600)


def _bytes_used(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size
