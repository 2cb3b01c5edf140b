"""The rows that a run trains, validates and tests on."""

from dataclasses import dataclass

from backend.data.corpus import Split


@dataclass(frozen=True)
class Partition:
    labels: tuple[str, ...]  # the labels that a model learns come first; after them, those seen only outside training
    learnable: int  # how many of `labels` occur in the training rows
    train: Split
    validation: Split
    test: Split
    unlabelled: Split
