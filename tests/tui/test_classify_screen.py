import json
import os
import random
import shutil
import threading
from dataclasses import asdict

import pytest
from click.testing import CliRunner
from textual import events

import sentilab
from sentilab.backend.data.source import Source
from sentilab.backend.data.splits import partition
from sentilab.backend.io.load import load
from sentilab.backend.runs import store
from sentilab.backend.wording import percent
from sentilab.tui.cli import predict
from sentilab.tui.screens.classify import editor, inference
from sentilab.tui.state.navigation import ClassifyText
from tests.tui.pilots import NASTY, NASTY_SHOWN, press, running, settle, shown, until, write

REVIEW = "a wonderful film with a boring end qzxv"


async def classify(pilot, run, text):
    pilot.app.navigate(ClassifyText(run, text))
    await until(pilot, lambda: pilot.app.screen.name == "classify" and pilot.app.screen.classified_text == text)
    await settle(pilot)
    await until(pilot, lambda: pilot.app.screen.attribution or pilot.app.screen.predictions[0].problem)
    return pilot.app.screen


async def paste(pilot, text):
    pilot.app.post_message(events.Paste(text))
    await pilot.pause()
    await settle(pilot)


async def pick(pilot, key, name):
    await press(pilot, key)
    rows = pilot.app.screen.query_one("RowList")
    rows.move_to(next(at for at in range(rows.count) if name in rows.row(at)))
    await press(pilot, "enter")


def painted(screen):
    """The text box's first row: each stretch of text with the style that the terminal gets."""
    return {part.text: part.style for part in screen.editor.render_line(0)}


async def test_three_keys_lead_from_open_data_to_a_new_model():
    async with running(Source("demo")) as pilot:
        await press(pilot, "5")
        assert "No finished run yet" in shown(pilot)
        await press(pilot, "3", "t", "5")
        await until(pilot, "Type or paste")
        await write(pilot, "wonderful")
        [prediction] = pilot.app.screen.predictions
        assert prediction.label == sentilab.load("ngram-1").predict(["wonderful"])[0] is not None


@pytest.mark.parametrize("name", ["ngram", "lstm"])
async def test_app_command_and_python_give_the_same_numbers(runs, name):
    model = sentilab.load(name)
    python = dict(zip(model.labels, model.predict_proba([REVIEW])[0].tolist(), strict=True))
    plain, explained = (
        json.loads(CliRunner().invoke(predict.command, [name, REVIEW, "--json", *flag]).stdout)
        for flag in ([], ["--explain"])
    )
    async with running() as pilot:
        screen = await classify(pilot, runs[name], REVIEW)
        [prediction], ours = screen.predictions, asdict(screen.attribution.explanation)
        assert prediction.label == plain["label"]
        assert prediction.probabilities == pytest.approx(python, abs=1e-6) == plain["probabilities"]
        assert all(percent(share) in shown(pilot) for share in python.values())
        for word, theirs in zip(ours["words"], explained["words"], strict=True):
            assert word["pushes"] == pytest.approx(theirs["pushes"], abs=1e-5)
        assert f"{max(explained['phrases'][0]['pushes'].values()):+.2f}" in shown(pilot)
        [curve] = [series for series in screen.query_one("Chart").series if series.points]
        assert [words for words, _ in curve.points] == list(range(1, 9))
        assert curve.points[-1][1] == pytest.approx(100 * python[prediction.label], abs=1e-3)


@pytest.mark.parametrize("theme", ["dark", "terminal"])
async def test_shades_differ_by_more_than_colour_and_move_with_their_words(runs, theme):
    async with running() as pilot:
        pilot.app.theme = theme
        screen = await classify(pilot, runs["ngram"], "wonderful qzxv boring")
        styles, label = painted(screen), screen.predictions[0].label
        pushes = {word.token: word.pushes[label] for word in screen.attribution.explanation.words}
        towards, against = max(pushes, key=pushes.get), min(pushes, key=pushes.get)
        assert styles[towards].underline and not styles[towards].italic
        assert styles[against].italic and not styles[against].underline
        assert styles["qzxv"].strike
        screen.editor.insert("so ", (0, 0))
        assert painted(screen)["qzxv"].strike


async def test_unknown_words_are_no_evidence_and_no_text_is_no_prediction(runs):
    async with running() as pilot:
        await classify(pilot, runs["ngram"], "qzxv")
        assert "no evidence" in shown(pilot) and "%" not in shown(pilot).replace("word, %", "")
        await press(pilot, "ctrl+n")
        assert "Type or paste" in shown(pilot) and "It knows none" not in shown(pilot)


async def test_77_labels_show_the_likeliest(runs):
    async with running() as pilot:
        screen = await classify(pilot, runs["many"], "ask41")
        assert screen.predictions[0].label == "a_long_name_for_topic_41" in shown(pilot)
        assert painted(screen)["ask41"].underline and "Strongest phrases" in shown(pilot)


async def test_markup_escape_codes_and_any_script_stay_text(nasty_run):
    async with running(size=(120, 40)) as pilot:
        screen = await classify(pilot, nasty_run, "好吃 جميل 😀")
        assert {"جميل", "😀"} <= {text for text, style in painted(screen).items() if style.underline}
        assert screen.editor.render_line(0).cell_length == screen.editor.size.width
        await paste(pilot, f" {NASTY}\tend\r\nnext")
        assert screen.classified_text == f"好吃 جميل 😀 {NASTY} end\nnext"
        assert all(text in shown(pilot) for text in (NASTY_SHOWN, "[/b]␛[1m", "[SPOILER]"))
        await press(pilot, "ctrl+r", "ctrl+l")
        assert NASTY_SHOWN[:12] in shown(pilot) and "\x1b" not in shown(pilot)


async def test_a_late_answer_never_replaces_a_newer_one(runs, monkeypatch, release):
    held, real = threading.Event(), inference.attribution

    def slow(info, text, progress):
        found = real(info, text, progress)
        if text == "boring":
            held.set()
            release.wait()
        return found

    monkeypatch.setattr(inference, "attribution", slow)
    async with running() as pilot:
        await press(pilot, "5")
        screen, seen = pilot.app.screen, []
        screen.editor.put("boring")
        await until(pilot, held.is_set)
        screen.editor.put("wonderful")
        await until(
            pilot, lambda: screen.classified_text == "wonderful"
        )  # a prediction does not wait for older attribution
        monkeypatch.setattr(
            screen.editor, "shade", lambda _: seen.append(screen.attribution.explanation.words[0].token)
        )
        release.set()
        await until(pilot, lambda: seen)
        await settle(pilot)
        assert seen == ["wonderful"] and screen.predictions[0].label == screen.attribution.explanation.label


async def test_a_random_text_is_one_that_the_run_never_trained_on(runs):
    parts = partition(load(Source("demo")), 0.1, runs["ngram"].spec.seed)
    tested = {
        text: parts.labels[code] for text, code in zip(parts.test.texts.to_pylist(), parts.test.labels, strict=True)
    }
    async with running() as pilot:
        await press(pilot, "5")
        for _ in range(8):
            await press(pilot, "ctrl+r")
            text = pilot.app.screen.editor.text
            assert text not in (parts.train + parts.validation).texts.to_pylist()
            assert f"true label {tested[text]}" in shown(pilot)
        await write(pilot, "x")
        assert "true label" not in shown(pilot)


async def test_runs_answer_side_by_side_and_change_places(runs):
    async with running() as pilot:
        screen = await classify(pilot, runs["ngram"], REVIEW)
        await pick(pilot, "ctrl+s", "lstm")
        assert [prediction.run for prediction in screen.predictions] == ["ngram", "lstm"]
        assert percent(sentilab.load("lstm").predict_proba([REVIEW]).max()) in shown(pilot)
        await pick(pilot, "ctrl+o", "lstm")
        assert [prediction.run for prediction in screen.predictions] == ["lstm", "ngram"]
        await pick(pilot, "ctrl+s", "ngram")
        assert [prediction.run for prediction in screen.predictions] == ["lstm"]


async def test_the_history_keeps_replaced_texts_with_their_predictions(runs):
    async with running() as pilot:
        screen = await classify(pilot, runs["ngram"], "wonderful")
        first = screen.predictions[0]
        await press(pilot, "ctrl+n")
        await write(pilot, "dull")
        await press(pilot, "ctrl+u")
        assert [entry.text for entry in screen.history.entries] == ["dull", "wonderful"]
        assert screen.history.entries[1].prediction == first
        await pick(pilot, "ctrl+l", "wonderful")
        assert screen.classified_text == "wonderful"


async def test_a_long_paste_is_judged_whole_and_a_longer_one_refused(runs):
    text = ("boring " * 4_000 + "wonderful and moving " * 9_000)[:200_000]
    async with running(size=(120, 40)) as pilot:
        screen = await classify(pilot, runs["lstm"], "a")
        await press(pilot, "ctrl+n")
        await paste(pilot, text)
        await until(pilot, "first 15,000 characters")
        assert list(screen.predictions[0].probabilities.values()) == pytest.approx(
            sentilab.load("lstm").predict_proba([text])[0], abs=1e-5
        )
        await paste(pilot, "x" * editor.LONGEST)
        await until(pilot, "This box takes up to")
        assert screen.editor.text == text


async def test_a_renamed_run_stays_and_a_reused_name_is_another_model(runs, trained):
    async with running() as pilot:
        screen = await classify(pilot, runs["ngram"], "wonderful ask41")
        before = screen.predictions[0].probabilities
        renamed = store.rename(runs["ngram"], "best")
        await settle(pilot)
        assert (screen.predictions[0].run, screen.predictions[0].probabilities) == ("best", before)
        for run in (renamed, runs["lstm"]):
            store.delete(run)
        store.rename(runs["many"], "best")
        await settle(pilot)
        assert screen.predictions[0].label == "a_long_name_for_topic_41"
        store.delete(renamed)
        await until(pilot, "No finished run yet")
        shutil.copytree(trained / "ngram", renamed.folder)
        await until(pilot, lambda: screen.predictions and screen.predictions[0].probabilities == before)


async def test_a_broken_model_says_so(runs):
    path = runs["ngram"].folder / "model.safetensors"
    before = path.stat()
    path.write_bytes(b"x" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # so that it still lists as done
    async with running() as pilot:
        screen = await classify(pilot, runs["ngram"], REVIEW)
        assert "is damaged" in shown(pilot)
        await pick(pilot, "ctrl+o", "lstm")
        assert screen.predictions[0].label and "is damaged" not in shown(pilot)


async def test_the_box_takes_the_keys_on_arrival_but_not_back_after_a_dialog(runs):
    async with running() as pilot:
        await press(pilot, "5", "escape", "?", "escape", "6")
        assert pilot.app.screen.name == "runs"
        await press(pilot, "5", "6")
        assert pilot.app.screen.editor.text == "6"


async def test_the_box_shows_its_text_through_edits_undo_and_scrolling(runs):
    chance = random.Random(3)
    keys = [*"ab 好", "enter", "backspace", "delete", "up", "down", "left", "shift+right", "ctrl+z", "ctrl+y", "ctrl+w"]
    async with running() as pilot:
        box = (await classify(pilot, runs["ngram"], "a wonderful and boring film " * 20)).editor
        for _ in range(60):
            await pilot.press(chance.choice(keys))
            await pilot.pause()
            wrapped = [row for line in box.wrapped_document.lines for row in line][box.scroll_offset.y :]
            for row, line in zip(wrapped[: box.size.height], shown(pilot).split("\n")[2:], strict=False):
                assert line[2:].split("│")[0].rstrip(" ▁▂▃▄▅▆▇") == row.rstrip()
