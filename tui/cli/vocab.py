from dataclasses import asdict

import click

from backend.data.source import Source
from backend.models.settings import TOKENIZERS
from tui.cli.common import data_options, json_option, say, say_json, say_table
from tui.cli.reporter import Reporter
from tui.plain import percent


@click.command(
    "vocab", epilog="\b\nExamples:\n  sentilab vocab imdb --tokenizer classic-words\n  sentilab vocab demo --telling"
)
@data_options()
@click.option("--tokenizer", type=click.Choice(TOKENIZERS), default="default", show_default=True)
@click.option("--top", type=click.IntRange(0), default=10, show_default=True, help="How many tokens to list.")
@click.option("--telling", is_flag=True, help="Also list each label's most telling n-grams.")
@json_option
def command(source: Source, tokenizer: str, top: int, telling: bool, as_json: bool) -> None:
    """Show the vocabulary of the training rows."""
    from backend.analysis import vocabulary
    from backend.data.load import load

    with Reporter() as progress:
        study = vocabulary.study(load(source, progress), tokenizer, progress)
        by_label = vocabulary.telling(study, most=top, progress=progress).by_label if telling else {}
    frequent = dict(zip(study.vocabulary.words[:top], study.counts[:top].tolist(), strict=True))
    totals = {"size": study.size, "tokens": len(study.tokens.ids), "singletons": study.singletons}
    if as_json:
        ngrams = {
            label: [{k: v for k, v in asdict(n).items() if k != "node"} for n in ns] for label, ns in by_label.items()
        }
        say_json({"tokenizer": tokenizer, **totals, "unknown": study.unknown, "frequent": frequent, "telling": ngrams})
        return
    names = ("Size, with <pad> and <unk>", "Tokens", "Seen only once")
    facts = [(name, f"{total:,}") for name, total in zip(names, totals.values(), strict=True)]
    say_table(facts + [(f"Unknown in {split}", percent(share, 2)) for split, share in study.unknown.items()], "<>")
    say()
    say_table([("token", "count"), *((word, f"{count:,}") for word, count in frequent.items())], "<>")
    for label, found in by_label.items():
        say()
        rows = ((n.text, f"{n.ratio:.2f}", f"{n.inside:,}", f"{n.outside:,}") for n in found)
        say_table([(f"telling of {label}", "ratio", "texts", "others"), *rows], "<>>>")
