"""`auto` and imported models in the app."""

import pytest

from sentilab.backend.data.source import Source
from tests.tui.pilots import press, running, shown, until, write
from tests.tui.test_train_screen import enter


@pytest.mark.as_shipped
async def test_auto_is_preselected_and_shows_its_leaderboard(encoder):
    async with running(Source("demo")) as pilot:
        await press(pilot, "3")
        await enter(pilot, "encoder", encoder)
        assert pilot.app.screen.form.config.encoder == encoder
        await press(pilot, "t")
        await until(pilot, "texts/s")
        await until(pilot, "Test accuracy")
        await until(pilot, "finetune")
        await press(pilot, "5")
        await write(pilot, "wonderful")
        await until(pilot, lambda: pilot.app.screen.attribution)
        assert pilot.app.screen.predictions[0].label == "pos"
        await press(pilot, "escape", "6", *["right"] * 5)
        assert "texts/s" in shown(pilot)


async def test_the_empty_classify_screen_imports_a_model(ready_classifier):
    async with running() as pilot:
        await press(pilot, "5")
        assert "imports a ready model" in shown(pilot)
        await press(pilot, "m", "ctrl+u", "ctrl+k")
        await write(pilot, ready_classifier)
        await press(pilot, "enter")
        await write(pilot, "wonderful")
        await until(pilot, lambda: pilot.app.screen.attribution)
        assert pilot.app.screen.predictions[0].label in ("UP", "DOWN")
        await press(pilot, "escape", "3", "6")
        assert "was imported" in shown(pilot)
        await press(pilot, *["right"] * 5)
        assert "Imported from" in shown(pilot)
