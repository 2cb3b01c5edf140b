"""Text and figures as both the app and the commands show them."""

from collections.abc import Sequence

from sentilab.backend.models.auto.leaderboard import Candidate
from sentilab.backend.wording import percent, with_interval

# Control characters would drive the terminal, and direction overrides would reorder the rest of the line.
_UNSAFE = {
    **{code: 0x2400 + code for code in range(0x20)},  # their pictures, such as ␛
    **dict.fromkeys(range(0x7F, 0xA0), 0xFFFD),
    **dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000)], 0xFFFD),
    **dict.fromkeys(map(ord, "\t\n\r\v\f\x85\u2028\u2029"), ord(" ")),
}
_UNSAFE_BUT_NEWLINE = {**_UNSAFE, ord("\n"): ord("\n")}


def printable(text: object, *, multiline: bool = False) -> str:
    """Outside text, made harmless to a terminal. Each character stays in its place."""
    return str(text).translate(_UNSAFE_BUT_NEWLINE if multiline else _UNSAFE)


def capitalised(name: str) -> str:
    return name[:1].upper() + name[1:]


def label_list(names: Sequence[str]) -> str:
    return ", ".join(names) or "(none)"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if seconds < 59.5:
        return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def leaderboard_lines(candidates: Sequence[Candidate], narrow: bool = False) -> list[str]:
    """A header, and a line for each. A `narrow` table of a sweep has intervals only for the gaps."""
    if candidates and candidates[0].interval:
        width = max(len("candidate"), *(len(one.model) for one in candidates))
        brief = narrow and len(candidates) > 1
        rows = [
            (
                "*" * one.chosen,
                one.model,
                with_interval(one.accuracy, None if brief else one.interval),
                one.gap_in_words(),
            )
            for one in candidates
        ]
        header = ("", "candidate", "mean" if brief else "mean (95% interval)", "against the best" * (len(rows) > 1))
        room = max(len(row[2]) for row in (header, *rows))
        return [
            f"{mark:1} {name:<{width}}  {mean:<{room}}  {gap}".rstrip() for mark, name, mean, gap in (header, *rows)
        ]

    def line(candidate: Candidate) -> str:
        name = f"{'*' if candidate.chosen else ' '} {candidate.model:<9}"
        if candidate.remark:
            return f"{name} skipped. {candidate.remark}"
        costs = f"{candidate.megabytes:>6,.1f} MB{candidate.texts_per_second:>9,.0f}"
        return f"{name}{percent(candidate.accuracy):>10}{costs}"

    return [f"  {'model':<9}{'validation':>10}{'size':>9}{'texts/s':>9}", *map(line, candidates)] if candidates else []
