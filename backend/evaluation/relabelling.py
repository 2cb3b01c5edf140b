"""How far a score rests on labels that were changed while labelling. This module is light."""

from dataclasses import dataclass

from sentilab.backend.wording import counted


@dataclass(frozen=True)
class Relabelling:
    corrected: int  # scored rows whose label is not the source's
    dropped: int  # rows that would have been scored
    accuracy: float
    accuracy_as_given: float  # with the source's labels, and with the dropped rows

    @property
    def has_raised_the_score(self) -> bool:
        return self.accuracy > self.accuracy_as_given

    def sentence(self) -> str:
        parts = {"relabelled": self.corrected, "dropped": self.dropped}
        changes = " and ".join(f"{counted(count, 'test row')} {what}" for what, count in parts.items() if count)
        if self.has_raised_the_score:
            return (
                f"The accuracy rose from {self.accuracy_as_given:.2%} to {self.accuracy:.2%} through changes towards "
                f"the model's answers ({changes}). Where only mistakes were reviewed, that flatters it."
            )
        return f"Without the journal's changes ({changes}), the accuracy is {self.accuracy_as_given:.2%}."
