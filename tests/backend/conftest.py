import pytest

from sentilab.backend.data.source import Source
from sentilab.backend.io.load import load


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes under a name, with its folders, and returns the path as a string."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return write


@pytest.fixture
def opened(write):
    return lambda content, name="data.csv", **options: load(Source(write(content, name), **options))


@pytest.fixture(scope="session")
def pairs():
    """The (text, label name) rows of a split."""

    def pairs(corpus, split="train"):
        rows = corpus.splits[split]
        names = [corpus.labels[code] if code >= 0 else None for code in rows.labels]
        return list(zip(rows.texts.to_pylist(), names, strict=True))

    return pairs
