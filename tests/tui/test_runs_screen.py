import csv
import json
import random
import time
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import sentilab
from sentilab.backend.runs import saved, store
from sentilab.backend.runs.rows import test_rows as rows_tested_on
from sentilab.backend.wording import percent
from sentilab.tui.cli import eval as eval_command
from sentilab.tui.state import run_cache
from tests.tui.pilots import NASTY_SHOWN, press, running, settle, shown, until, write


async def look(pilot, name, view="Scores"):
    """Put the cursor on a run, and show one of its views."""
    if pilot.app.screen.name != "runs":
        await press(pilot, "6")
    screen = pilot.app.screen
    screen.table.rows.move_to(names(pilot).index(name))
    await settle(pilot)
    [wanted] = [each for each in screen.views if view == each.TITLE]
    for _ in screen.views:
        if wanted.display:
            break
        await press(pilot, "v")
    assert wanted.display, f"v never reached {view}:\n{shown(pilot)}"
    return screen


def names(pilot):
    return [info.run.name for info in pilot.app.screen.table.runs]


def evaluated(*arguments):
    return json.loads(CliRunner().invoke(eval_command.command, [*arguments, "--json"]).stdout)


async def answer(pilot, key, text):
    await press(pilot, key)
    pilot.app.screen.query_one("TextBox").value = str(text)
    await press(pilot, "enter")


async def test_without_runs_it_says_what_to_do():
    async with running() as pilot:
        await press(pilot, "6", "v", "d", "space", "enter")
        assert "No run yet" in shown(pilot)


async def test_the_table_shows_changed_settings_and_sorts_under_the_cursor(runs):
    accuracies = {name: run.result().test_accuracy for name, run in runs.items()}
    async with running(size=(120, 40)) as pilot:
        screen = await look(pilot, "lstm")
        assert names(pilot) == ["ngram", "lstm", "many"] and "lstm epochs=2" in shown(pilot)
        assert pilot.app.chosen_run == runs["lstm"]
        await press(pilot, "s", "home", "down", "down", "down", "down", "enter")
        assert [accuracies[name] for name in names(pilot)] == sorted(accuracies.values(), reverse=True)
        for expected in (["lstm", "many", "ngram"], ["ngram", "many", "lstm"]):
            await pilot.click("#runs", (5, 0))
            await settle(pilot)
            assert names(pilot) == expected and screen.table.current.run.name == "lstm"


async def test_the_figures_are_those_of_the_command(runs):
    facts = evaluated("lstm")
    async with running() as pilot:
        screen = await look(pilot, "lstm")
        figures = [percent(facts[name], 2) for name in ("accuracy", "majority_baseline")]
        figures += [*map(percent, facts["interval"]), f"{facts['macro_f1']:.3f}", f"{facts['ece']:.3f}"]
        figures += [f"{100 * row[name]:.1f}" for row in facts["per_label"] for name in ("precision", "recall", "f1")]
        assert all(figure in shown(pilot) for figure in figures)
        await press(pilot, "right")
        assert all(percent(group["accuracy"]) in shown(pilot) for group in facts["by_length"])
        points = screen.query_one("ReliabilityView Chart").series[1].points
        assert points == [(100 * group["confidence"], 100 * group["accuracy"]) for group in facts["reliability"]]


async def test_a_cell_of_77_labels_leads_to_its_texts_and_a_text_to_its_explanation(runs):
    facts, scores = evaluated("many"), saved.load_scores(runs["many"])
    wrong = {(a, b): n for a, row in enumerate(facts["confusion"]) for b, n in enumerate(row) if n and a != b}
    async with running() as pilot:
        screen = await look(pilot, "many", "Confusion")
        matrix = screen.query_one("ConfusionGrid")
        await pilot.press("enter", *["pagedown", "end"] * 8)
        await until(pilot, "77 a_long_name")
        assert matrix.cursor == (76, 76) and "76 77 " in shown(pilot)
        await press(pilot, "]")
        truth, predicted = cell = matrix.cursor
        assert wrong[cell] == max(wrong.values()) and f"confusion 1 of {len(wrong)}" in shown(pilot)
        assert f"true label {scores.labels[truth]}" in shown(pilot)
        assert f"predicted  {scores.labels[predicted]}: {wrong[cell]} of" in shown(pilot)
        await press(pilot, "enter")
        assert f" {wrong[cell]} of {len(scores)} test rows" in shown(pilot)
        await press(pilot, "x")
        assert f" {sum(wrong.values())} of {len(scores)} test rows" in shown(pilot)
        await press(pilot, "V", "enter", "enter", "enter")
        await until(pilot, "✗ true label a_long_name")
        assert pilot.app.screen.classified_text == rows_tested_on(runs["many"]).text(scores.cell(*cell)[0])
        assert pilot.app.screen.predictions[0].label == scores.labels[predicted]


async def test_mistakes_come_surest_first_as_text_and_are_exported(nasty_run, tmp_path):
    out, source = tmp_path / "out.csv", Path(nasty_run.spec.source.data)
    scores, data = saved.load_scores(nasty_run), source.read_bytes()
    async with running(size=(200, 50)) as pilot:
        screen = await look(pilot, "nasty")
        for _ in range(3):
            assert "[/b]␛[1m" in shown(pilot) and "[SPOILER]" in shown(pilot) and "\x1b" not in shown(pilot)
            await press(pilot, "v")
        await look(pilot, "nasty", "Mistakes")
        rows = screen.query_one("#mistakes RowList")
        listed = [rows.row(at)[-1] for at in range(rows.count)]
        assert listed == [*map(rows_tested_on(nasty_run).text, scores.mistakes())] != []
        assert NASTY_SHOWN in shown(pilot)

        await answer(pilot, "e", source)
        await until(pilot, "is the data of run")
        assert source.read_bytes() == data
        out.write_text("mine")
        await answer(pilot, "e", out)
        await press(pilot, "enter")
        assert out.read_text() == "mine"
        await answer(pilot, "e", out)
        await press(pilot, "y")
        with out.open(newline="", encoding="utf-8") as file:
            assert [row["text"] for row in csv.DictReader(file)] == listed


@pytest.mark.parametrize("changed", [False, True])
async def test_all_figures_show_when_the_data_is_gone_or_changed(nasty_run, monkeypatch, changed):
    source, scores = Path(nasty_run.spec.source.data), saved.load_scores(nasty_run)
    source.write_bytes(source.read_bytes().replace(b" n", b" m")) if changed else source.unlink()
    monkeypatch.setattr(run_cache, "_rows", {})
    async with running(size=(200, 50)) as pilot:
        await look(pilot, "nasty")
        assert "95% interval" in shown(pilot) and "Accuracy by length" in shown(pilot)
        await look(pilot, "nasty", "Mistakes")
        assert "The texts cannot be shown" in shown(pilot) and "Most common confusions" in shown(pilot)
        assert percent(scores.confidence[scores.mistakes()[0]]) in shown(pilot)


async def test_curves_are_overlaid_smoothed_and_put_on_a_log_scale(runs):
    async with running(size=(120, 40)) as pilot:
        chart = (await look(pilot, "lstm", "Curves")).query_one("#loss")
        assert [series.name for series in chart.series] == ["train", "validation"]
        train, validation = (series.points for series in chart.series)
        await press(pilot, "space", "up")
        assert [series.name for series in chart.series] == ["lstm", "ngram"]
        assert not chart.series[0].points and "squared hinge only" in shown(pilot)
        await press(pilot, "space", "down")
        assert chart.series[0].points == validation and not chart.series[1].points
        await press(pilot, "p", "m")
        assert chart.series[0].points == train != validation
        for key in "mml":
            before = [line.plain for line in chart.lines]
            await press(pilot, key)
            assert [line.plain for line in chart.lines] != before
        assert "Loss · train · cross-entropy only · log scale · smoothing 0.9" in chart.border_title


async def test_the_model_view_names_the_heaviest_ngrams(runs):
    async with running() as pilot:
        screen = await look(pilot, "ngram", "Model")
        text = screen.query_one("ModelView Reader").text.plain
        assert all(
            f"{name} {weight:.2f}" in text
            for top in sentilab.load("ngram").strongest(5).values()
            for name, weight in top
        )
        await look(pilot, "lstm", "Model")
        assert "This model has no weight" in shown(pilot)


async def test_two_runs_are_compared_only_on_the_same_rows(runs):
    gap = evaluated("ngram", "--against", "lstm")["against"]
    differ = (saved.load_scores(runs["ngram"]).predicted != saved.load_scores(runs["lstm"]).predicted).sum()
    async with running(size=(120, 40)) as pilot:
        screen = await look(pilot, "lstm", "Compare")
        assert "space marks some" in shown(pilot)
        await press(pilot, "space", "up")
        assert f"p = {gap['p_value']:.2g}" in shown(pilot)
        assert ("More than chance" if gap["p_value"] < 0.05 else "Within chance") in shown(pilot)
        assert all(f"alone right on {gap[side]} " in shown(pilot) for side in ("only_ours_right", "only_theirs_right"))
        assert screen.query_one("#comparison RowList").count == differ
        table = screen.query_one("#differences RowList")
        settings = {row[0].plain: row[1:] for row in map(table.row, range(table.count))}
        assert settings["model"] == ("ngram", "lstm") and settings["epochs"] == ("auto", "2") and "seed" not in settings
        await look(pilot, "many", "Compare")
        assert "tested on different data" in shown(pilot) and "McNemar" not in shown(pilot)


async def test_renaming_checks_the_name_and_deleting_asks(runs):
    async with running() as pilot:
        screen = await look(pilot, "lstm")
        await press(pilot, "space")
        await answer(pilot, "n", "ngram")
        assert "exists already" in shown(pilot)
        await press(pilot, "end", "ctrl+u")
        await write(pilot, "best")
        await press(pilot, "enter")
        assert screen.table.current.run.name == "best" and screen.table.marked == [screen.table.current]
        await press(pilot, "d", "enter")
        assert "best" in names(pilot)
        await press(pilot, "d", "y")
        assert names(pilot) == [run.name for run in store.all_runs()] == ["ngram", "many"]

        await press(pilot, "d")  # many; while the question is open, another run takes its name
        store.delete(runs["many"])
        store.rename(runs["ngram"], "many")
        await settle(pilot)
        await press(pilot, "y")
        assert [run.name for run in store.all_runs()] == ["many"]


async def test_train_again_fills_the_form(runs):
    async with running() as pilot:
        await look(pilot, "lstm")
        await press(pilot, "t")
        await until(pilot, lambda: pilot.app.screen.name == "train" and pilot.app.corpus)
        assert pilot.app.screen.form.config == runs["lstm"].spec.config


async def test_a_damaged_run_hides_no_other_and_can_be_deleted(runs):
    (runs["lstm"].folder / "run.json").write_text("{")
    async with running() as pilot:
        await look(pilot, "lstm")
        for _ in pilot.app.screen.views:
            assert "run.json cannot be read" in shown(pilot)
            await press(pilot, "v", "enter", "t", "c", "space")
        await press(pilot, "d", "y")
        assert names(pilot) == ["ngram", "many"] and "95% interval" in shown(pilot)


async def test_a_live_run_is_safe_and_an_interrupted_one_resumes_by_one_key(runs):
    run, owner = store.create(replace(runs["ngram"].spec, created=time.time()), "cut")
    run.set_state("running")
    async with running() as pilot:
        await look(pilot, "cut")
        await press(pilot, "d", "y")
        assert "cut: running" in shown(pilot) and run.folder.exists()
        owner.release()
        await until(pilot, "cut: interrupted")
        await press(pilot, "r")
        await until(pilot, "95% interval")
        assert run.state().status == "done"


async def test_random_keys_and_sizes_break_neither_screen(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chance = random.Random(5)
    keys = [*"vvVsxlmpac[]56y", "space", "ctrl+r", "ctrl+s", "ctrl+o", "ctrl+l", "ctrl+z", "left", "tab"]
    keys += ["enter", "escape", "down", "up"] * 3
    async with running() as pilot:
        await press(pilot, "6")
        for step in range(150):
            await pilot.press(chance.choice(keys))
            if step % 15 == 0:
                await pilot.resize_terminal(*chance.choice([(80, 24), (200, 50), (30, 8), (2, 2), (110, 34)]))
                await pilot.press("escape", "escape", chance.choice("566"))
        await settle(pilot)
        assert pilot.app.is_running
