"""The families on a pretrained encoder, with a tiny one."""

import json
import pickle
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

from sentilab import TextClassifier, UserError
from sentilab.backend.evaluation.explain import explain
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.encoder import embed, pretrained, vector_cache
from sentilab.backend.models.encoder.config import EmbedConfig, FinetuneConfig
from sentilab.backend.models.encoder.preparation import prepared
from sentilab.backend.models.encoder.runtime import Encoder
from sentilab.backend.models.linear.cross_validated import cross_validated
from sentilab.backend.models.registry import FINETUNE
from sentilab.backend.models.task import Callbacks, Examples, Task
from sentilab.backend.progress import Cancelled, silent
from tests.backend.models.test_families import DEMO, TEST, on_demo
from tests.corpora import fitted
from tests.encoders import WORDS

QUICK = {"embed": {}, "finetune": {"rate": 0.001, "epochs": 12}}


def opened(folder, **settings):
    return prepared(pretrained.find(str(folder), silent), EmbedConfig().changed(settings), silent)


def demo_task(repeats=1, **options):
    rows = DEMO.train + DEMO.validation
    texts = pa.chunked_array([[" ".join([text] * repeats) for text in rows.texts.to_pylist()]])
    return Task(DEMO.target, Examples(texts, rows.labels), len(DEMO.train), **options)


@pytest.mark.parametrize("name", QUICK)
def test_it_learns_and_answers_alike_alone_in_a_batch_and_after_loading(name, encoder, tmp_path):
    model = on_demo(name, encoder=encoder, **QUICK[name])
    assert (model.predict(TEST).probabilities.argmax(1) == DEMO.test.labels).mean() > 0.7
    texts = [*TEST[:12], "", "qwzx", "\ud800", " ".join(TEST) * 200]
    model.save(tmp_path)
    for copy in (Classifier.load(tmp_path), pickle.loads(pickle.dumps(model))):
        alone = np.vstack([copy.predict([text]).probabilities for text in texts])
        np.testing.assert_allclose(model.predict(texts).probabilities, alone, atol=1e-9)
    assert model.predict(texts).has_evidence[[0, 12, 13, 15]].tolist() == [True, False, False, True]
    assert b"site-packages" not in model.to_bytes()


@pytest.mark.parametrize("name", QUICK)
def test_explanations_are_on_the_users_words(name, encoder):
    model, text = on_demo(name, encoder=encoder, **QUICK[name]), "A <b>Wonderful</b> film, qwzx"
    found = explain(model, text)
    assert [text[word.start : word.end] for word in found.words] == ["A", "Wonderful", "film", ",", "qwzx"]
    assert [word.known for word in found.words] == [True, True, True, True, False]
    if name == "finetune":
        scores = [explain(model, one).scores[found.label] for one in (text, "A film, qwzx")]
        factor = model.calibration.factors(np.array([5, 4]))[:, 0]
        assert found.words[1].pushes[found.label] == pytest.approx(scores[0] - scores[1] * factor[0] / factor[1])
    pushes = [abs(word.pushes["pos"]) for word in explain(model, "dull " + "qwzx " * 500 + "wonderful").words]
    assert pushes[0] and pushes[-1] and (name == "embed" or not pushes[250])


def test_pooling_prompt_and_dense_layers_are_those_of_sentence_transformers(encoder, tmp_path):
    modules = [Transformer(encoder), Pooling(48, ("cls", "max"), include_prompt=False), Dense(96, 20)]
    SentenceTransformer(modules=modules, prompts={"classification": "query: "}, device="cpu").save(str(tmp_path))
    texts = [text[:60] for text in TEST[:8]]
    expected = SentenceTransformer(str(tmp_path), device="cpu").encode(texts, prompt_name="classification")
    np.testing.assert_allclose(opened(tmp_path, precision="float32").encode(texts).vectors, expected, atol=1e-4)
    np.testing.assert_allclose(opened(tmp_path).encode(texts).vectors, expected, atol=0.05)


def test_a_long_text_keeps_its_start_and_end_and_special_tokens_are_text(encoder):
    [long, marked] = opened(encoder, tokens=16).token_ids(["dull " + "film " * 10**5 + "wonderful", "[SEP]"])
    assert [WORDS[at] for at in long] == ["[CLS]", "dull", *["film"] * 12, "wonderful", "[SEP]"]
    assert [WORDS[at] for at in marked] == ["[CLS]", "[", "sep", "]", "[SEP]"]


def test_vectors_are_computed_once_and_kept_privately_by_encoder(encoder, tmp_path, monkeypatch):
    def cached(one):
        return replace(one, cache=vector_cache.in_folder(tmp_path))

    plain = opened(encoder)
    first = cached(plain).encode(TEST).vectors
    other = replace(plain, weights={name: w * 2 if w.ndim == 1 else w for name, w in plain.weights.items()})
    assert not np.allclose(cached(other).encode(TEST).vectors, first)
    with monkeypatch.context() as patch:
        patch.setattr(Encoder, "run", None)
        np.testing.assert_array_equal(cached(plain).encode(TEST[::-1]).vectors, first[::-1])
    [file] = tmp_path.glob("*.sqlite")
    assert file.stat().st_mode & 0o077 == 0 and b"film" not in file.read_bytes()
    file.write_bytes(b"damaged" * 1000)
    np.testing.assert_array_equal(cached(plain).encode(TEST).vectors, first)


def test_the_cache_keeps_to_its_size(tmp_path):
    cache = vector_cache.VectorCache(tmp_path / "cache", 200_000)
    for number in range(400):
        cache.put({str(number).encode(): np.zeros(384, np.float32)})
    assert (tmp_path / "cache").stat().st_size < 220_000 and [*cache.get([b"0", b"399"])] == [b"399"]


def test_a_cascade_asks_for_unsure_and_short_texts_only(encoder, monkeypatch):
    task, config = demo_task(repeats=8), EmbedConfig(encoder=encoder)
    model = embed.fit_on(config, task, opened(encoder), cross_validated(False, task), embed.Effort(100, 0.2)).model
    asked, run = [], Encoder.run
    monkeypatch.setattr(Encoder, "run", lambda self, ids: asked.append(ids) or run(self, ids))
    output = model.predict([" ".join([text] * 8) for text in TEST])
    assert 0 < len(asked) < len(TEST) / 2 and (output.logits.argmax(1) == DEMO.test.labels).mean() > 0.75
    np.testing.assert_allclose(model.predict(["awful"]).logits, model.probe.predict(["awful"]).logits, atol=0.05)


def test_held_out_rows_are_unknown_to_the_models_that_they_judge(encoder):
    rng = np.random.default_rng(0)
    texts, labels = [" ".join(rng.choice(WORDS[50:], 6)) for _ in range(120)], rng.integers(2, size=120)
    found = fitted("embed", (texts[:100], labels[:100]), (texts[100:], labels[100:]), encoder=encoder)
    assert found.validation_accuracy < 0.68 and len(found.held_out) == 120 and found.training_rows == 120


class StopsOnce(Callbacks):
    def __init__(self, saved=()):
        super().__init__()
        self.states, self.saved = [], saved

    def track(self, state):
        self.states.append(state)
        return self.saved[len(self.states) - 1] if self.saved else {}

    def progress(self, stage, done, texts=0):
        if not self.saved and stage == "Training" and done > 0.4:
            self.saved = [state() for state in self.states]
            raise Cancelled


def test_resumed_fine_tuning_equals_unbroken_and_changes_the_whole_encoder(encoder):
    config, first = FinetuneConfig(encoder=encoder, epochs=2, precision="float32"), StopsOnce()
    unbroken = FINETUNE.fit(config, demo_task()).model.to_arrays()
    with pytest.raises(Cancelled):
        FINETUNE.fit(config, demo_task(callbacks=first))
    torch.rand(3)
    np.testing.assert_equal(
        FINETUNE.fit(config, demo_task(callbacks=StopsOnce(first.saved))).model.to_arrays(), unbroken
    )
    for name, before in opened(encoder, precision="float32").weights.items():
        assert "pooler" in name or not np.array_equal(unbroken[f"encoder.weights.{name}"], before), name
    first.saved[0]["revision"] = np.zeros(3, np.uint8)
    with pytest.raises(UserError, match="has changed since"):
        FINETUNE.fit(config, demo_task(callbacks=StopsOnce(first.saved)))


@pytest.mark.parametrize("name", ["embed", "finetune", "auto"])
def test_the_estimator_trains_on_two_rows_and_writes_no_vector(name, encoder, home):
    classifier = TextClassifier(name, encoder=encoder).fit(["wonderful", "dull"], [1, 0])
    assert classifier.predict(["wonderful", "dull"]).tolist() == [1, 0] and not home.exists()


def test_no_pickle_is_loaded_and_no_code_is_run(encoder, tmp_path):
    def altered(name, file, content):
        folder = Path(shutil.copytree(encoder, tmp_path / name))
        (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
        (folder / file).write_text(json.dumps(content))
        return folder

    config = json.loads(Path(encoder, "config.json").read_text())
    pickled = altered("pickled", "pytorch_model.bin", "")
    (pickled / "model.safetensors").unlink()
    for folder, cause in [
        (pickled, "no weights in safetensors"),
        (
            altered("a", "config.json", config | {"model_type": "own", "auto_map": {"AutoModel": "own.A"}}),
            "code of its own",
        ),
        (altered("b", "modules.json", [{"idx": 0, "name": "0", "path": "", "type": "own.A"}]), "cannot be loaded"),
        (altered("c", "model.safetensors", "torn"), "cannot be loaded"),
        (tmp_path / "missing", "There is no folder"),
    ]:
        with pytest.raises(UserError, match=cause):
            opened(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("texts", "is_english"),
    [
        (
            [
                "Nike Air Max 90, black",
                "card arrival",
                "lol omg 😂😂 http://t.co/x8Zq @bob_99",
                "",
                "the food was cold",
            ],
            True,
        ),
        (["muy buena comida, pero cara", "el servicio fue muy lento"], False),
        (["很快，好吃，味道足", "the food was cold", "lovely staff"], False),
    ],
)
def test_the_default_encoder_suits_the_language(texts, is_english):
    assert pretrained.default_for(texts) == pretrained.SMALL[not is_english]


def test_a_cached_vector_under_the_wrong_key_is_not_used(tmp_path):
    cache, vectors = vector_cache.in_folder(tmp_path), {bytes([n]): np.full(3, n, np.float32) for n in range(3)}
    cache.put(vectors)
    with closing(sqlite3.connect(tmp_path / "vectors.sqlite")) as database, database:
        database.execute("UPDATE vectors SET vector = (SELECT vector FROM vectors WHERE key = x'01') WHERE key = x'02'")
    assert {key: vector[0] for key, vector in cache.get([*vectors]).items()} == {b"\0": 0, b"\1": 1}
