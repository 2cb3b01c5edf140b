"""How a corpus differs from its source, through what was decided while labelling."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sentilab.backend.wording import counted

if TYPE_CHECKING:
    import numpy as np

    from sentilab.backend.data.corpus import Corpus

Entry = dict[str, Any]  # a line of a journal; see docs/labelling.md


@dataclass(frozen=True)
class Tally:
    labelled: int = 0  # rows that the source leaves without a label
    corrected: int = 0
    confirmed: int = 0
    dropped: int = 0
    renamed: int = 0  # of the source's labels

    @property
    def rows(self) -> int:
        return self.labelled + self.corrected + self.confirmed + self.dropped

    def __bool__(self) -> bool:
        return bool(self.rows or self.renamed)

    def sentence(self) -> str:
        parts = [f"{count:,} {what}" for what, count in vars(self).items() if count and what != "renamed"]
        rows = [f"decisions on {counted(self.rows, 'row')} ({', '.join(parts)})"] if parts else []
        names = [f"a new name for {counted(self.renamed, 'label')}"] if self.renamed else []
        return f"Used {' and '.join(rows + names)} from the journal. --no-journal ignores it."


@dataclass(frozen=True)
class Edits:
    given: "Corpus"  # as its source has it
    entries: tuple[Entry, ...]  # that make the corpus of that
    tally: Tally
    present_name: Callable[[str], str]  # of a label, from any that it has had
    corrected: "np.ndarray"  # positions of rows whose label is not the source's
    dropped: "np.ndarray"  # likewise
    labelled: "np.ndarray"
    checked: "np.ndarray"  # those that have had a second look
