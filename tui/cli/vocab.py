from dataclasses import asdict

import click

from sentilab.backend.data.source import Source
from sentilab.backend.models.settings import TOKENIZERS
from sentilab.backend.wording import percent
from sentilab.tui.cli.common import data_options, json_option, say, say_json, say_table
from sentilab.tui.cli.reporter import Reporter


@click.command(
    "vocab", epilog="\b\nExamples:\n  sentilab vocab imdb --tokenizer classic-words\n  sentilab vocab demo --telling"
)
@data_options()
@click.option(
    "--tokenizer", type=click.Choice(TOKENIZERS), default="default", show_default=True, help="How text is cut."
)
@click.option("--top", type=click.IntRange(0), default=10, show_default=True, help="The length of each list.")
@click.option("--telling", is_flag=True, help="Also list each label's most telling n-grams.")
@json_option
def command(source: Source, tokenizer: str, top: int, telling: bool, as_json: bool) -> None:
    """Show the vocabulary of the training rows."""
    from sentilab.backend.analysis import vocabulary
    from sentilab.backend.io.load import load

    with Reporter() as progress:
        study = vocabulary.study(load(source, progress, labels_optional=True, unlabelled=False), tokenizer, progress)
        ranked = vocabulary.telling(study, most=top, progress=progress) if telling else {}
    by_label, words, counts = {label: ranked[label][:top] for label in ranked}, study.vocabulary.words, study.counts
    frequent = dict(zip(words[:top], counts[:top].tolist(), strict=True))
    rare = dict(zip(words[::-1][:top], counts[::-1][:top].tolist(), strict=True))
    totals = {"size": study.size, "tokens": len(study.tokens.ids), "singletons": study.singletons}
    if as_json:
        ngrams = {label: [*map(asdict, found)] for label, found in by_label.items()}
        lists = {"frequent": frequent, "rare": rare, "telling": ngrams}
        say_json({"tokenizer": tokenizer, **totals, "unknown": study.unknown, **lists})
        return
    names = ("Size, with <pad> and <unk>", "Tokens", "Seen only once")
    facts = [(name, f"{total:,}") for name, total in zip(names, totals.values(), strict=True)]
    say_table(facts + [(f"Unknown in {split}", percent(share, 2)) for split, share in study.unknown.items()], "<>")
    if frequent:
        say()
        pairs = zip(frequent, rare, strict=True)
        ends = [(first, f"{frequent[first]:,}", "", last, f"{rare[last]:,}") for first, last in pairs]
        say_table([("frequent", "count", "", "rare", "count"), *ends], "<><<>")
    for label, found in by_label.items():
        say()
        rows = ((n.text, f"{n.ratio:.2f}", f"{n.inside:,}", f"{n.outside:,}") for n in found)
        say_table([(f"telling of {label}", "ratio", "texts", "others"), *rows], "<>>>")
