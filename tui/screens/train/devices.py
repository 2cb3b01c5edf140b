"""Choosing the device."""

from sentilab.backend import devices
from sentilab.tui.state.shared import SharedState
from sentilab.tui.widgets.dialogs import Pick, Prompt
from sentilab.tui.widgets.rows import Column
from sentilab.tui.widgets.text import muted

SOME = "cards…"


def pick_device(app: SharedState, found: devices.Survey) -> None:
    notes = {"auto": "the least busy GPU, or else the CPU"} | {card.id: card.summary() for card in found.cards}
    if len(found.cards) > 1:
        notes[devices.together(found.cards)] = "all the cards together, for finetune and auto"
    if len(found.cards) > 2:
        notes[SOME] = "name the cards that train together"
    notes |= {device.id: device.summary() for device in found.devices} | found.obstacles
    names = [*notes]

    def chosen(position: int | None) -> None:
        name = app.device if position is None else names[position]
        if name == SOME:
            app.push_screen(Prompt("Cards", "Give their numbers, as in cuda:0,1.", "cuda:0,1", check=take))
        elif name in found.obstacles and position is not None:
            app.notify(found.obstacles[name], severity="error")
        else:
            app.device = name

    def take(typed: str) -> None:
        app.device = devices.together(found.choose_all(typed.strip()))

    rows = [(muted(name) if name in found.obstacles else name, muted(note)) for name, note in notes.items()]
    cursor = names.index(app.device) if app.device in names else 0
    app.push_screen(Pick("Device", [Column(width=max(8, *map(len, names))), Column()], rows, cursor), chosen)
