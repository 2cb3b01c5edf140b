"""An encoder as a model stores and runs it: a tokenizer, an ONNX graph and its weights."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash

from sentilab.backend.cpus import in_parallel
from sentilab.backend.models.base import CHARACTERS_PER_TOKEN, Arrays, Texts, prefixed, under
from sentilab.backend.models.encoder.vector_cache import VectorCache
from sentilab.backend.progress import Progress, silent
from sentilab.backend.text.rules import FILLER, without_html

if TYPE_CHECKING:
    from tokenizers import Tokenizer

START_SHARE = 0.35  # of a long text's tokens; the end tells more (Sun, Qiu, Xu and Huang 2019)
MOST_CHARACTERS_PER_TOKEN = 16  # more than enough to fill them
TEXTS_AT_ONCE = 512


@dataclass(frozen=True)
class Description:
    name: str
    revision: str
    prompt: str
    max_tokens: int
    width: int  # of its vectors
    unknown_id: int | None

    @property
    def title(self) -> str:
        return f"{self.name.partition('@')[0].rpartition('/')[2]}, revision {self.revision[:7]}"


@dataclass(frozen=True)
class Encoded:
    vectors: np.ndarray  # [text, width]
    lengths: np.ndarray  # in the encoder's tokens, as far as it reads
    has_evidence: np.ndarray


@dataclass(frozen=True, eq=False)
class Encoder:
    description: Description
    tokenizer_json: bytes
    graph: bytes
    weights: Arrays  # by their names in the graph
    cache: VectorCache | None = None  # only while it is trained on; it is not stored
    runner: Callable[[list[np.ndarray]], Iterator[np.ndarray]] | None = None  # in place of this CPU; not stored either

    def encode(self, texts: Texts, progress: Progress = silent, stage: str = "Encoding") -> Encoded:
        """On a CPU each text runs alone, so its vector is the same to the bit in any company."""
        vectors = np.empty((len(texts), self.description.width), np.float32)
        lengths, has_evidence = np.zeros(len(texts), np.int64), np.zeros(len(texts), np.bool_)
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            ids = self.token_ids(texts[start : start + TEXTS_AT_ONCE])
            for row, (its_ids, vector) in enumerate(zip(ids, self._vectors(ids), strict=True), start):
                vectors[row], lengths[row] = vector, max(0, len(its_ids) - self._frame_length)
                has_evidence[row] = lengths[row] > (its_ids == self.description.unknown_id).sum()
                progress(stage, (row + 1) / len(texts))
        return Encoded(vectors, lengths, has_evidence)

    def token_ids(self, texts: Texts) -> list[np.ndarray]:
        """With the prompt and the special tokens. A long text keeps its start and its end."""
        limit = self.description.max_tokens
        start = max(round(START_SHARE * limit), min(self._frame_length, limit - 1))
        prompted = [self.description.prompt + plain(str(text), MOST_CHARACTERS_PER_TOKEN * limit) for text in texts]
        found = (encoding.ids for encoding in self._tokenizer.encode_batch_fast(prompted))
        return [np.array(ids if len(ids) <= limit else ids[:start] + ids[start - limit :], np.int64) for ids in found]

    def knows(self, words: list[str]) -> list[bool]:
        encodings = self._tokenizer.encode_batch_fast(words, add_special_tokens=False)
        return [any(its_id != self.description.unknown_id for its_id in encoding.ids) for encoding in encodings]

    def run(self, ids: np.ndarray) -> np.ndarray:
        if not len(ids):  # an empty text, where there are no special tokens
            return np.zeros(self.description.width, np.float32)
        return self._session.run(None, {"ids": ids[None]})[0][0]

    def run_all(self, ids: list[np.ndarray]) -> Iterator[np.ndarray]:
        if self.runner:
            return self.runner(ids)
        if ids:
            self.start()
        return in_parallel(self.run, ids)

    def multiplications(self, characters: np.ndarray) -> float:
        weights = sum(array.size for name, array in self.weights.items() if "embeddings" not in name)
        return weights * np.minimum(characters / CHARACTERS_PER_TOKEN, self.description.max_tokens).sum()

    def start(self) -> None:
        """Do now what the first text would otherwise wait for."""
        _ = self._session, self._frame_length

    def limited_to(self, tokens: int) -> "Encoder":
        limit = min(tokens, self.description.max_tokens)
        return replace(self, description=replace(self.description, max_tokens=limit))

    def to_arrays(self) -> Arrays:
        described = json.dumps(asdict(self.description)).encode()
        parts = {"description": described, "tokenizer": self.tokenizer_json, "graph": self.graph}
        return {name: np.frombuffer(part, np.uint8) for name, part in parts.items()} | prefixed("weights", self.weights)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Encoder":
        description = Description(**json.loads(arrays["description"].tobytes()))
        return cls(description, arrays["tokenizer"].tobytes(), arrays["graph"].tobytes(), under("weights", arrays))

    def _vectors(self, ids: list[np.ndarray]) -> Iterator[np.ndarray]:
        keys = [xxhash.xxh3_128_digest(its_ids.tobytes(), self._fingerprint if self.cache else 0) for its_ids in ids]
        known = self.cache.get(keys) if self.cache else {}
        missing = {key: its_ids for key, its_ids in zip(keys, ids, strict=True) if key not in known}
        new, computed = {}, self.run_all([*missing.values()])
        for position, key in enumerate(keys, 1):
            if key not in known:
                known[key] = new[key] = next(computed)
            if self.cache and position == len(keys):
                self.cache.put(new)
            yield known[key]

    @cached_property
    def _fingerprint(self) -> int:
        """Of all that turns token ids into a vector."""
        digest = xxhash.xxh3_64(self.graph, seed=self.runner is not None)
        for name in sorted(self.weights):
            digest.update(self.weights[name].reshape(-1).data)
        return digest.intdigest()

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_buffer(self.tokenizer_json)
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a text is text
        return tokenizer

    @cached_property
    def _frame_length(self) -> int:
        """The tokens around every text."""
        return len(self._tokenizer.encode(self.description.prompt.rstrip()).ids)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level, options.enable_mem_pattern = 1, 3, False
        values = [*map(onnxruntime.OrtValue.ortvalue_from_numpy, self.weights.values())]
        options.add_external_initializers(list(self.weights), values)
        return onnxruntime.InferenceSession(self.graph, options, providers=["CPUExecutionProvider"])


def plain(text: str, reach: int) -> str:
    """Without HTML, which a sentence encoder takes for words, and without a middle that no token would come from."""
    if len(text) > 2 * reach:
        text = f"{text[:reach]} {text[-reach:]}"
    return " ".join(without_html(text).replace(FILLER, "").encode(errors="replace").decode().split())
