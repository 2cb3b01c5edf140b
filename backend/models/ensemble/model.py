"""A trained ensemble: the weighted sum of its members' logits."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.models.base import Arrays, Attribution, prefixed, under
from sentilab.backend.models.ensemble.config import EnsembleConfig
from sentilab.backend.models.linear import model as linear
from sentilab.backend.models.recurrent import model as recurrent
from sentilab.backend.models.recurrent.config import RecurrentConfig
from sentilab.backend.models.tokenized import TokenModel
from sentilab.backend.text.tokens import Tokens


@dataclass(frozen=True)
class Member:
    model: TokenModel
    window: int  # it reads so many of a text's last tokens; 0 for all
    weight: float = 1.0

    def logits(self, tokens: Tokens) -> np.ndarray:
        return self.weight * self.model.logits(last_tokens(tokens, self.window))


@dataclass(frozen=True)
class Blend(TokenModel):
    quick_characters = 15_000

    members: dict[str, Member]

    def logits(self, tokens: Tokens) -> np.ndarray:
        return np.sum([member.logits(tokens) for member in self.members.values()], axis=0)

    def knows(self, types: list[str]) -> np.ndarray:
        return self.members["ngram"].model.knows(types)

    def attribute_tokens(self, text: Tokens, directions: np.ndarray) -> Attribution:
        parts = []
        for member in self.members.values():
            seen = last_tokens(text, member.window)
            found = member.model.attribute_tokens(seen, directions * member.weight)
            parts.append((found.first + len(text.ids) - len(seen.ids), found.length, found.pushes))
        return Attribution(*map(np.concatenate, zip(*parts, strict=True)))

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {}
        for name, member in self.members.items():
            arrays |= prefixed(name, {**member.model.to_arrays(), "blend": np.array([member.window, member.weight])})
        return arrays


def load(config: EnsembleConfig, arrays: Arrays) -> Blend:
    members = {}
    for name, member_config in config.members().items():
        if member_arrays := under(name, arrays):
            window, weight = member_arrays["blend"].tolist()
            model = (
                recurrent.load(member_config, member_arrays)
                if isinstance(member_config, RecurrentConfig)
                else linear.load(member_config, member_arrays)
            )
            members[name] = Member(model, int(window), weight)
    return Blend(config.tokenizer, members)


def last_tokens(tokens: Tokens, window: int) -> Tokens:
    if not window:
        return tokens
    lengths = np.minimum(tokens.lengths, window)
    return tokens.spans(tokens.offsets[1:] - lengths, lengths)
