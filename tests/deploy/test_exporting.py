import shlex
import sys
import zipfile
from html.parser import HTMLParser

import numpy as np
import pytest

import sentilab
from sentilab.backend.errors import UserError
from sentilab.backend.exporting import wheel
from sentilab.backend.runs import saved, store
from tests.commands import refusal, run, run_json
from tests.corpora import write_table
from tests.deploy.test_serving import ask, serving


def unpacked(exported, folder):
    with zipfile.ZipFile(exported["wheel"]) as archive:
        archive.extractall(folder)
    return next(folder.glob("*.dist-info/METADATA")).read_text()


def test_a_wheel_serves_the_runs_answers(model, texts, tmp_path, monkeypatch):
    model.choose_threshold(precision=0.9)
    metadata = unpacked(run_json("export", "tickets", "--out", tmp_path / "dist"), tmp_path / "site")
    assert "Requires-Dist: numba" in metadata and "torch" not in metadata and "at least 90%" in metadata
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    with serving(sys.executable, "-m", "tickets") as port:
        assert ask(port, {"texts": texts})[1]["predictions"] == model.classify(texts)
    assert "--force" in refusal("export", "tickets", "--out", tmp_path / "dist")
    assert "--name" in refusal("export", "tickets", "--out", tmp_path / "dist", "--name", "json")


def test_the_check_notices_other_answers(model, table, texts):
    ours, other = (saved.load_model(store.find(one.name)) for one in (model, sentilab.train(table, c=0.01)))
    with pytest.raises(UserError, match="other answers"):
        wheel.check(wheel.build(other, "other", "1", "")[1], "other", ours, texts)


@pytest.mark.parametrize("name", ["embed", "lstm"])
def test_a_wheel_asks_for_torch_only_if_its_model_needs_it(name, encoder, tmp_path):
    sentilab.train("demo", model=name, name="mood", **({"encoder": encoder} if name == "embed" else {"epochs": 1}))
    metadata = unpacked(run_json("export", "mood", "--out", tmp_path), tmp_path / "site")
    assert ("Dist: onnxruntime" in metadata, "Dist: torch" in metadata) == (name == "embed", name == "lstm")


def test_transformers_loads_a_fine_tuned_model(encoder, tmp_path):
    import transformers

    model = sentilab.train("demo", model="finetune", encoder=encoder, epochs=3, rate=0.002)
    exported, texts = run_json("export", model.name, "--out", tmp_path), ["a good film", "a bad plot", "the music"]
    assert "transformers" in exported, exported["notes"]
    found = transformers.pipeline("text-classification", exported["transformers"])(texts, top_k=None)
    theirs = [[one["score"] for one in sorted(answer, key=lambda one: one["label"])] for answer in found]
    np.testing.assert_allclose(theirs, model.predict_proba(texts), atol=0.1)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_a_report_leaves_texts_out_and_its_command_repeats_the_run(model, table, tmp_path):
    other = sentilab.train(table, model="nbsvm", c=3, seed=7)
    report = run("report", "tickets", other.name).stdout
    assert (
        f"{other.result.test_accuracy:.1%}" in report and "points over tickets" in report and r"\<b\>\|spam" in report
    )
    assert str(tmp_path) not in report
    assert not any(line.split(",")[0] in report for line in table.read_text().splitlines()[1:] if len(line) > 30)
    command = shlex.split(report.split("```")[-2])
    assert run_json(*command[1:], cwd=tmp_path)["test_accuracy"] == other.result.test_accuracy


def test_texts_stay_text_in_a_page(tmp_path):
    texts = [f"<script>alert({n})</script> <img src=x{n}> \x1b[2J" for n in range(200)]
    labels = np.random.default_rng(0).choice(["</td><i>", "&amp;"], 200)
    name = sentilab.train(write_table(tmp_path / "odd.csv", text=texts, label=labels)).name
    run("report", name, "--out", tmp_path / "report.html", "--texts")
    page = Page((tmp_path / "report.html").read_text())
    assert "svg" in page.tags and not page.tags & {"script", "img", "i", "link"}
    assert "<script>alert(" in page.text and "&amp;" in page.text and "\x1b" not in page.text
