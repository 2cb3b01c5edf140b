"""The whole way through the app, by its keys alone."""

from sentilab.backend.data.source import Source
from sentilab.backend.runs import store
from tests.tui.pilots import press, running, shown, until, write

DEMO = Source("demo")
PRAISE, SCORN = "a wonderful film, I loved it", "a terrible, boring film"


def prediction(pilot):
    first = pilot.app.screen.predictions[0]
    assert f"{first.probabilities[first.label]:.1%}" in shown(pilot)
    return first.run, first.label


async def test_an_lstm_trained_in_one_sitting_classifies_in_the_next():
    async with running(DEMO) as pilot:
        assert "2 labels" in shown(pilot) and "Row 1" in shown(pilot)
        await press(pilot, "2")
        await until(pilot, "Zipf")
        await press(pilot, "4")
        await until(pilot, "PASS")
        await press(pilot, "3", "m", *"lstm", "enter", "t")
        await until(pilot, "Test accuracy")
        assert "lstm-1 · done" in shown(pilot)
        assert all(series.points for series in pilot.app.screen.query_one("#loss").series)
        await press(pilot, "5")
        await write(pilot, PRAISE)
        before = pilot.app.screen.predictions[0].probabilities
        await press(pilot, "escape")
        await pilot.press("q")
    assert pilot.app.return_code == 0
    (run,) = store.all_runs()
    assert (run.spec.model, run.state().status) == ("lstm", "done")

    async with running() as pilot:
        await press(pilot, "5")
        await write(pilot, PRAISE)
        assert prediction(pilot) == ("lstm-1", "pos")
        assert pilot.app.screen.predictions[0].probabilities == before
        await press(pilot, "ctrl+n")
        await write(pilot, SCORN)
        assert prediction(pilot) == ("lstm-1", "neg")
        await press(pilot, "escape", "6")
        assert f"{run.result().test_accuracy:.2%}" in shown(pilot)


async def test_at_most_five_keys_lead_from_open_data_to_a_new_models_prediction():
    async with running(DEMO) as pilot:
        assert not store.all_runs()
        await press(pilot, "3", "t", "5")
        await until(pilot, "Type or paste")  # the box opens by itself once there is a model
        await until(pilot, lambda: pilot.app.screen.info.result)  # an unfinished run has no test text to draw
        await press(pilot, "ctrl+r")
        run, label = prediction(pilot)
        assert run == "ngram-1" and label in pilot.app.corpus.labels and "true label" in shown(pilot)
