"""`auto`, `import` and downloads, through the commands."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import transformers

import sentilab
from sentilab.backend.hub import cache
from sentilab.backend.models.auto import search
from sentilab.backend.progress import Cancelled
from sentilab.backend.runs import store
from sentilab.backend.runs.importing import import_model
from sentilab.backend.training.recorder import Recorder
from tests.commands import refusal, run, run_json
from tests.tui.conftest import write_rows


def publish(hub, folder):
    files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    hub.repos["some/encoder"] = files | {"pytorch_model.bin": b"pickle", "own.py": b"code"}


def test_an_encoder_downloads_once_and_its_run_works_where_it_is_unknown(hub, encoder, tmp_path, monkeypatch):
    publish(hub, encoder)
    trained = run_json("train", "demo", "--model", "embed", "--encoder", "some/encoder")
    assert "Encoder: encoder, revision aaaaaaa." in trained["notes"]
    assert not [path for path in hub.requests if path.endswith((".bin", ".py"))]
    hub.requests.clear()
    assert sentilab.train("demo", model="embed", encoder="some/encoder").result.macro_f1 == trained["macro_f1"]
    before = run_json("predict", trained["run"], "a wonderful film")
    shutil.rmtree(tmp_path / "hf")
    copy = shutil.move(trained["folder"], tmp_path / "copy")
    assert run_json("predict", copy, "a wonderful film") == before and not hub.requests
    assert run_json("eval", copy, "demo")["accuracy"] == trained["test_accuracy"]
    assert "no model of that name" in refusal("train", "demo", "--model", "embed", "--encoder", "some/other")


def test_a_download_shows_its_size_and_can_be_cancelled(hub, encoder):
    def progress(stage, done):
        if stage == "Downloading encoder, 2 MB" and done:
            raise Cancelled

    publish(hub, encoder)
    hub.in_mid_body = lambda request: request.file == "model.safetensors" and hub.closing.wait(60)
    with pytest.raises(Cancelled):
        cache.model("some/encoder", progress)


def test_without_a_network_auto_ends_with_ngram_and_the_others_refuse():
    found = run_json("train", "demo", "--model", "auto")
    assert found["winner"] == "ngram" and found["test_accuracy"] == run_json("train", "demo")["test_accuracy"]
    assert "hub cannot be reached" in found["leaderboard"][1]["remark"]
    assert "hub cannot be reached" in refusal("train", "demo", "--model", "embed")
    assert "hub cannot be reached" in refusal("import", "some/classifier")


def test_auto_keeps_to_its_time_and_names_a_wrong_encoder(encoder):
    assert (
        "embed     skipped. No time was left."
        in run("train", "demo", "--model", "auto", "--time", 1, "--encoder", encoder).stdout
    )
    assert "There is no folder" in refusal("train", "demo", "--model", "auto", "--encoder", "./missing")


def test_auto_is_usable_before_it_ends_and_resumes(encoder, monkeypatch):
    def stop(recorder, candidates, usable, report=Recorder.leaderboard):
        report(recorder, candidates, usable)
        store.find("best").request("stop")

    monkeypatch.setattr(search, "LEAST_MISTAKES", 0)
    with monkeypatch.context() as patch, pytest.raises(sentilab.UserError, match="was stopped"):
        patch.setattr(Recorder, "leaderboard", stop)
        sentilab.train("demo", model="auto", encoder=encoder, name="best")
    answered = run("predict", "best", "a wonderful film", "--json")
    assert json.loads(answered.stdout)["label"] == "pos" and "so far" in answered.stderr
    board = run_json("resume", "best")["leaderboard"]
    assert [row["model"] for row in board] == ["ngram", "embed", "finetune"] and sum(
        row["chosen"] for row in board
    ) == 1
    assert all(row["accuracy"] > 0.5 and row["texts_per_second"] > 0 for row in board if not row["remark"])
    assert "so far" not in run("predict", "best", "a wonderful film").stderr


def test_auto_chooses_finetune_only_if_it_is_better(encoder, monkeypatch):
    monkeypatch.setattr(search, "LEAST_MISTAKES", 0)
    for validation in (0.1, 0.5):  # in folds, and on enough validation rows
        monkeypatch.setattr(search, "ENOUGH_VALIDATION", 100)
        result = sentilab.train("demo", model="auto", encoder=encoder, validation=validation).result
        assert result.leaderboard[2].accuracy < 0.8 and not result.leaderboard[2].chosen and result.test_accuracy > 0.8


def test_an_imported_model_gives_its_own_answers_and_can_be_scored(ready_classifier, encoder, tmp_path):
    assert run_json("import", ready_classifier, "--map", "UP=pos", "--map", "DOWN=neg")["run"] == "imported-1"
    texts = ["a wonderful film", "dull, and far too long"]
    answers = transformers.pipeline("text-classification", ready_classifier, device="cpu")(texts, top_k=None)
    expected = [[row["score"] for row in sorted(rows, key=lambda row: row["label"])] for rows in answers]
    np.testing.assert_allclose(sentilab.load("imported-1").predict_proba(texts), expected, atol=1e-5)
    sentilab.train("demo", name="ours")
    new = write_rows(tmp_path / "new.csv", zip(texts, ["pos", "neg"], strict=True))
    assert run_json("eval", "imported-1", new, "--against", "ours")["against"]["accuracy"] == 1
    assert "was imported" in refusal("eval", "imported-1") and "imported-1" in run("runs").stdout
    assert "exists already" in refusal("import", ready_classifier, "--name", "ours")
    with pytest.raises(sentilab.UserError, match="not a text classifier"):
        import_model(encoder)
    assert len(store.all_runs()) == 2


def test_ngram_imports_none_of_it_and_says_when_auto_would_gain(tmp_path):
    rows = write_rows(tmp_path / "few.csv", [(f"text {n}", n % 2) for n in range(40)])
    code = f"import sys, sentilab; sentilab.train({str(rows)!r}).predict(['a']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"torch", "transformers", "onnxruntime", "tokenizers", "py3langid"} & set(done.stdout.split())
    assert "'auto' is likely" in done.stderr and "'auto' is likely" in run("train", rows).stdout
