"""What the families that read our own tokens have in common: the step from raw text to those tokens."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from sentilab.backend.errors import UserError
from sentilab.backend.models.base import Arrays, Attribution, Output, Texts, Token
from sentilab.backend.progress import Progress, silent
from sentilab.backend.text.tokenizer import locate, tokenize
from sentilab.backend.text.tokens import Tokens, blocks

if TYPE_CHECKING:
    from sentilab.backend.models.task import Task

TOKENS_AT_ONCE = 1 << 22


def tokenized(task: "Task[Texts]", tokenizer: str) -> "Task[Tokens]":
    if (key := ("tokens", tokenizer)) not in task.cache:
        task.cache.clear()  # fits that can share features follow each other
        task.cache[key] = tokenize(task.examples.inputs, tokenizer, task.callbacks.progress)
    if not task.cache[key].offsets[task.train_rows]:
        raise UserError("Every training text is empty. Choose the text column with --text.")
    task.callbacks.progress("Preparing the model", None)
    return task.with_inputs(task.cache[key])


def token_output(logits: np.ndarray, tokens: Tokens, known_types: np.ndarray) -> Output:
    known = tokens.count(known_types)
    return Output(logits, known > 0, tokens.lengths, 1 - known / tokens.lengths.clip(min=1))


@dataclass(frozen=True)
class TokenModel(ABC):
    """A `TextModel` that `Explains`, from three methods on tokens."""

    quick_characters: ClassVar[int | None] = None

    tokenizer: str

    @abstractmethod
    def logits(self, tokens: Tokens) -> np.ndarray: ...

    @abstractmethod
    def knows(self, types: list[str]) -> np.ndarray:
        """Which of these tokens it was trained on."""

    @abstractmethod
    def attribute_tokens(self, text: Tokens, directions: np.ndarray) -> Attribution: ...

    @abstractmethod
    def to_arrays(self) -> Arrays: ...

    def predict(self, texts: Texts, progress: Progress = silent) -> Output:
        tokens = tokenize(texts, self.tokenizer, lambda _, done: progress("Scoring", (done or 0) / 2))
        return self.predict_tokens(tokens, progress)

    def predict_tokens(self, tokens: Tokens, progress: Progress) -> Output:
        logits = []
        for start, stop in blocks(tokens.offsets, TOKENS_AT_ONCE):
            progress("Scoring", (1 + start / len(tokens)) / 2)
            logits.append(self.logits(tokens[start:stop]))
        return token_output(np.concatenate(logits), tokens, self.knows(tokens.types))

    def tokens(self, text: str) -> list[Token]:
        tokens = tokenize([text], self.tokenizer)
        are_known = self.knows(tokens.types)[tokens.ids].tolist()
        spans = locate(text, self.tokenizer)
        return [Token(*span, word, known) for span, word, known in zip(spans, tokens.words(0), are_known, strict=True)]

    def attribute(self, text: str, directions: np.ndarray) -> Attribution:
        return self.attribute_tokens(tokenize([text], self.tokenizer), directions)
