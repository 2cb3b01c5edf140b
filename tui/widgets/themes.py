"""The colours: a dark and a light theme, and the terminal's own where it has only 16 or none."""

from textual.theme import Theme

from sentilab.tui.state import preferences

# The colours of a chart's curves and of labels, in order.
SERIES = ("$primary", "$accent", "$success", "$secondary", "$error", "$warning")


def series_colour(position: int) -> str:
    return SERIES[position % len(SERIES)]


def _variables(muted: str, line: str, cursor: str, foreground: str, background: str) -> dict[str, str]:
    return {
        "text-muted": muted,
        "border-blurred": line,
        "block-cursor-background": cursor,
        "block-cursor-foreground": foreground,
        "block-cursor-text-style": "bold",
        "input-selection-background": cursor,
        "scrollbar": line,
        "scrollbar-hover": muted,
        "scrollbar-active": muted,
        **dict.fromkeys(["scrollbar-background", "scrollbar-background-hover"], background),
        **dict.fromkeys(["scrollbar-background-active", "scrollbar-corner-color"], background),
    }


# The greys are neutral, so that they stay grey and apart with 256 colours.
DARK = Theme(
    "dark",
    primary="#7aa7f0", secondary="#b99af0", accent="#f0ab62", success="#8ccb85", warning="#e3c66f", error="#f07f88",
    foreground="#dadada", background="#161616", surface="#262626", panel="#262626",
    variables=_variables("#949494", "#444444", "#2f4a78", "#ffffff", "#161616"),
)  # fmt: skip
LIGHT = Theme(
    "light",
    primary="#215fc4", secondary="#7a45c2", accent="#b85a00", success="#26782f", warning="#8a6a00", error="#c22a3a",
    foreground="#262626", background="#fcfcfc", surface="#e9e9e9", panel="#e9e9e9", dark=False,
    variables=_variables("#666666", "#bcbcbc", "#c5dbff", "#000000", "#fcfcfc"),
)  # fmt: skip
_DEFAULT = "ansi_default"
TERMINAL = Theme(
    "terminal",
    primary="ansi_cyan", secondary="ansi_blue", accent="ansi_magenta", success="ansi_green", warning="ansi_yellow",
    error="ansi_red", foreground=_DEFAULT, background=_DEFAULT, surface=_DEFAULT, panel=_DEFAULT, boost=_DEFAULT,
    ansi=True,
    variables={
        **_variables(_DEFAULT, "ansi_bright_black", _DEFAULT, _DEFAULT, _DEFAULT),
        **dict.fromkeys(["ansi-background", "ansi-foreground"], _DEFAULT),
        **dict.fromkeys(["input-cursor-background", "input-cursor-foreground"], _DEFAULT),
        **dict.fromkeys(["block-cursor-text-style", "input-cursor-text-style"], "reverse"),
    },
)  # fmt: skip
THEMES = {theme.name: theme for theme in (DARK, LIGHT, TERMINAL)}


def remembered() -> str:
    return THEMES.get(str(preferences.read().get("theme")), DARK).name
