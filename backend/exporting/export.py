"""Writing a run's wheel and model card to a folder, after checking its answers."""

import re
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from sentilab.backend.errors import OutputExists, UserError
from sentilab.backend.exporting import documents, report, wheel
from sentilab.backend.files import user_path
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.registry import FINETUNE, family_of
from sentilab.backend.progress import Progress, silent
from sentilab.backend.runs import outputs, rows, saved
from sentilab.backend.runs.run import Run
from sentilab.backend.targets.base import as_words

TRIED_TEXTS, TRIED_CHARACTERS = 100, 2000
ODD_TEXTS = ["", "Fine.", "Not good at all, but not bad either!", "很好 ☺ café <br> 1,5"]


@dataclass
class Exported:
    package: str
    wheel: Path
    card: Path
    checked_texts: int
    transformers: Path | None = None
    notes: list[str] = field(default_factory=list)


def export(
    run: Run,
    out: str | Path,
    name: str | None = None,
    version: str = "1.0",
    force: bool = False,
    progress: Progress = silent,
) -> Exported:
    run.finished()
    if not re.fullmatch(r"(0|[1-9]\d*)(\.(0|[1-9]\d*))*", version, re.ASCII):
        raise UserError(f"'{version}' is not a version. Give numbers with dots between them, such as 1.2.")
    package, folder, classifier = wheel.package_name(name or run.name), user_path(out), saved.load_model(run)
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{out} is a file. Give a folder to write to.")
    progress("Building the wheel", None)
    card = documents.markdown(report.model_card(run, package, progress))
    file_name, content = wheel.build(classifier, package, version, card)
    texts = _texts(run, classifier, progress)
    done = Exported(package, folder / file_name, folder / f"{package}.md", len(texts))
    converted = folder / f"{package}-transformers" if family_of(classifier.config) == FINETUNE else None
    if converted and converted.exists() and not force:
        raise OutputExists(f"{converted} exists already. Replace it with --force, or choose another folder.")
    with ExitStack() as stack:
        for path, data in ((done.wheel, content), (done.card, card.encode())):
            stack.enter_context(outputs.guarded(path, runs=[run], force=force, make_folder=True)).write(data)
        progress("Checking the wheel's answers", None)
        wheel.check(content, package, classifier, texts)
    if converted:
        _convert(classifier, converted, texts, done, progress)
    return done


def _texts(run: Run, classifier: Classifier, progress: Progress) -> list[str]:
    """Some of its test texts, if its data is at hand, and some made up."""
    texts = [*ODD_TEXTS, *map(as_words, classifier.labels[:20]), *rows.some_test_texts(run, TRIED_TEXTS, progress)]
    return [text[:TRIED_CHARACTERS] for text in texts]


def _convert(classifier: Classifier, target: Path, texts: list[str], done: Exported, progress: Progress) -> None:
    from sentilab.backend.exporting import transformers_folder

    with tempfile.TemporaryDirectory(prefix=".new-", dir=target.parent) as draft:
        try:
            gap = transformers_folder.write(classifier, Path(draft, "model"), [*filter(None, texts)], progress)
        except UserError as error:
            done.notes.append(f"There is no folder for transformers: {error}")
            return
        shutil.copy(done.card, Path(draft, "model", "README.md"))
        target.mkdir(exist_ok=True)
        for path in Path(draft, "model").iterdir():
            path.replace(target / path.name)
    done.transformers = target
    done.notes.append(
        f"In transformers, the probabilities differ from the run's by {gap:.3f} on average, and no threshold applies."
    )
