"""A document of a few kinds of block, as Markdown or as one HTML page. Every string in a block is plain text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from sentilab.backend.exporting.charts import Chart

STYLE = """
:root { color-scheme: light dark; --line: #8884; --muted: #777; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--line); }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem 1.2rem .25rem 0; text-align: left; vertical-align: top; }
th, td { border-bottom: 1px solid var(--line); }
td:last-child { overflow-wrap: anywhere; }
pre { background: #8882; padding: .7rem; white-space: pre-wrap; overflow-wrap: anywhere; }
svg { max-width: 100%; height: auto; font-size: 12px; } svg text { fill: currentColor; }
"""


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Code:
    text: str


Block = str | Heading | Table | Code | Chart  # a string is a paragraph


def markdown(blocks: Sequence[Block]) -> str:
    """Without the charts."""

    def text(plain: str) -> str:
        marked = re.sub(
            r"([\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|:(?=//)|(?<=www)\.|@)", r"\\\1", _visible(plain, " ")
        )
        return re.sub(r"^(\d+)([.)] )", r"\1\\\2", marked)

    def written(block: Block) -> str:
        match block:
            case Heading():
                return f"{'#' * block.level} {text(block.text)}"
            case Table():
                rows = [
                    [*map(text, block.header)],
                    ["---"] * len(block.header),
                    *([*map(text, row)] for row in block.rows),
                ]
                return "\n".join(f"| {' | '.join(row)} |" for row in rows)
            case Code():
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
                return "\n".join([fence, _visible(block.text, "\n"), fence])
        return text(str(block))

    return "\n\n".join(written(block) for block in blocks if not isinstance(block, Chart)) + "\n"


def html(blocks: Sequence[Block]) -> str:
    """It runs no script, and loads nothing."""

    def cells(tag: str, row: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(_visible(cell, chr(32)))}</{tag}>' for cell in row)}</tr>"

    def written(block: Block) -> str:
        match block:
            case Heading():
                return f"<h{block.level}>{escape(block.text)}</h{block.level}>"
            case Table():
                return "\n".join(
                    ["<table>", cells("th", block.header), *(cells("td", row) for row in block.rows), "</table>"]
                )
            case Code():
                return f"<pre>{escape(block.text)}</pre>"
            case Chart():
                return block.svg()
        return f"<p>{escape(block)}</p>"

    title = next((block.text for block in blocks if isinstance(block, Heading)), "")
    head = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>{escape(title)}</title>\n<style>{STYLE}</style>",
    ]
    return _visible("\n".join([*head, *map(written, blocks), "</html>\n"]), "\n")


def _visible(text: str, line_end: str) -> str:
    """Without control characters, since a report may be printed on a terminal."""
    lines = re.sub(r"\r\n|[\r\n\x85\u2028\u2029]", line_end, text).replace("\t", " ")
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", "\ufffd", lines)
