"""Which rows of some splits are copies or near-copies of each other. Groups play no part here."""

from dataclasses import dataclass

import numpy as np

from sentilab.backend.data import leakage
from sentilab.backend.data.corpus import UNLABELLED, Corpus, Split


@dataclass(frozen=True)
class Copies:
    splits: dict[str, Split]
    signatures: dict[str, np.ndarray]
    clusters: np.ndarray  # by position: a number that a row shares with its copies, or -1 outside the splits

    @classmethod
    def of(cls, corpus: Corpus, splits: dict[str, Split]) -> "Copies":
        signatures = {name: leakage.without_groups(corpus.signatures(split)) for name, split in splits.items()}
        keys, clusters = leakage.clusters(np.concatenate(list(signatures.values()))), np.full(corpus.extent, -1)
        clusters[np.concatenate([rows.positions for rows in splits.values()])] = np.unique(keys, return_inverse=True)[1]
        return cls(splits, signatures, clusters)

    def cluster_of(self, positions: np.ndarray) -> np.ndarray:
        return self.clusters[positions]

    def of_row(self, position: int) -> np.ndarray:
        """The positions of its copies."""
        found = np.flatnonzero((self.clusters == self.clusters[position]) & (self.clusters[position] >= 0))
        return found[found != position]

    def overlap(self, split: str, other: str) -> np.ndarray:
        """A mask of the rows of one split that have a copy in the other."""
        return leakage.overlapping(self.signatures[split], self.signatures[other])

    def repeats(self, split: str) -> np.ndarray:
        """The positions of the rows that have a copy earlier in their split."""
        positions = self.splits[split].positions
        return np.delete(positions, np.unique(self.clusters[positions], return_index=True)[1])

    def conflicts(self) -> np.ndarray:
        """The positions of the rows that have a copy with another label, cluster by cluster."""
        rows = sum(self.splits.values(), Split.empty())
        is_labelled = rows.labels != UNLABELLED
        positions, labels = rows.positions[is_labelled], rows.labels[is_labelled]
        clusters, one_label = self.clusters[positions], np.zeros(len(self.clusters), np.int32)
        one_label[clusters] = labels
        found = positions[np.isin(clusters, clusters[one_label[clusters] != labels])]
        return found[np.argsort(self.clusters[found], kind="stable")]
