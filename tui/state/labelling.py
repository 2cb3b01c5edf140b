"""What `sentilab label` tells the Label screen. This module is light."""

from dataclasses import dataclass

from sentilab.backend.models.settings import AUTO


@dataclass(frozen=True)
class LabellingOptions:
    labels: tuple[str, ...] = ()  # to add to the first data that is opened
    encoder: str | None = AUTO  # None for n-grams alone
    several: bool = False  # labels for a text, in the first data


def split_names(typed: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in typed.split(",") if name.strip())
