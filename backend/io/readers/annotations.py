"""The labels in what labelling tools export, brought up to the top of each record."""

from typing import Any

from sentilab.backend.io.names import is_label

Record = dict[str, Any]


def with_labels(record: Record) -> Record:
    if isinstance(record.get("cats"), dict) and "label" not in record:
        return record | {"label": _spacy_labels(record["cats"])}
    if isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list):
        return _label_studio_choices(record["annotations"]) | record
    return record


def _spacy_labels(cats: Record) -> list[str]:
    """With one category, a score of 0 is an answer too."""
    scores = {name: score for name, score in cats.items() if isinstance(score, int | float)}
    chosen = [name for name, score in scores.items() if score > 0.5]
    return chosen or [f"not {name}" for name in scores if len(cats) == 1]


def _label_studio_choices(annotations: list[Any]) -> Record:
    """A column for each question. Of several annotations, the ground truth counts, or else the last."""
    kept = [one for one in annotations if isinstance(one, dict) and one.get("result") and not one.get("was_cancelled")]
    choices = {}
    for result in max(reversed(kept), key=lambda one: bool(one.get("ground_truth")))["result"] if kept else ():
        match result:
            case {"from_name": str(name), "value": {"choices": answer} | {"rating": answer}}:
                choices[name if is_label(name) else f"{name}.label"] = answer
    return choices
