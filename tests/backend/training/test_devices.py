"""Finding and choosing devices, on a mock of the driver."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

import sentilab
from sentilab.backend import cpus, devices
from sentilab.backend.data.source import Source
from sentilab.backend.errors import UserError
from sentilab.backend.models.registry import PRESETS
from sentilab.backend.runs import store
from sentilab.backend.runs.run import Spec
from sentilab.backend.training import torchrun
from sentilab.backend.training.placement import device_for, place
from sentilab.backend.training.queue import Turn
from tests.commands import refusal, run_json
from tests.gpus import mock_driver

LSTM, FINETUNE, EMBED, NGRAM = (PRESETS[name].config for name in ("lstm", "finetune", "embed", "ngram"))


def test_auto_takes_the_freest_card_that_has_no_queue(monkeypatch):
    mock_driver(monkeypatch)
    assert place(LSTM, "auto").name == "cuda:1"
    (turn := Turn("other", [devices.choose("cuda:1")])).enter()
    assert place(LSTM, "auto").name == "cuda:0"
    turn.leave()
    assert devices.choose("cuda:0").summary() == "Card, 10.0 GiB free, 50% busy"
    with pytest.raises(UserError, match=r"no device 'cuda:2'.*auto, cuda:0, cuda:1, cpu"):
        devices.choose("cuda:2")


def test_a_list_of_cards_gets_a_process_for_each_if_the_model_can_use_them(monkeypatch):
    mock_driver(monkeypatch, free=(10, 30, 20))
    for asked in ("cuda:2,0", "cuda:2, cuda:0"):
        assert (place(FINETUNE, asked).name, place(FINETUNE, asked).processes) == ("cuda:2,0", 2)
    assert (place(LSTM, "cuda:0,2").name, place(NGRAM, "cuda:0,2").name) == ("cuda:2", "cpu")
    for asked, message in {"cuda:0,0": "twice", "cuda:0,3": "no device 'cuda:3'", "cuda:0,": "no device"}.items():
        with pytest.raises(UserError, match=message):
            place(FINETUNE, asked)
    with pytest.raises(UserError, match="several cards"):
        device_for(FINETUNE, "cuda:0,1", 0)


def test_under_torchrun_each_process_takes_the_card_of_its_local_rank(monkeypatch):
    def ask(work, shares):
        return [
            monkeypatch.setenv("LOCAL_RANK", str(rank % 2)) or work(None, share) for rank, share in enumerate(shares)
        ]

    mock_driver(monkeypatch, free=(10, 30, 20))
    seats = []
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setattr(torchrun, "team", SimpleNamespace(size=4, ask=ask, seat=seats.append))  # on two hosts
    assert (place(FINETUNE, "auto").name, place(FINETUNE, "cuda:2,1").processes) == ("cuda:0,1", 4)
    assert seats == [["cuda:0", "cuda:1"] * 2, ["cuda:2", "cuda:1"] * 2]
    with pytest.raises(UserError, match=r"only cuda:1\. Each needs a card"):
        place(FINETUNE, "cuda:1")


def test_embed_takes_a_gpu_by_itself_only_for_much_text(monkeypatch):
    mock_driver(monkeypatch)
    chosen = [device_for(EMBED, *case).id for case in (("auto", 10_000), ("auto", 10**7), ("cuda:0", 10_000))]
    assert chosen == ["cpu", "cuda:1", "cuda:0"]


@pytest.mark.parametrize(
    ("driver", "cause"),
    [({"driver": 12040}, r"too old.*up to 12\.4.*built for CUDA 13\.0"), ({"cuda": None}, "built for the CPU alone")],
)
def test_a_card_that_torch_cannot_use_is_explained(monkeypatch, driver, cause):
    mock_driver(monkeypatch, **driver)
    for asked in ("cuda", "cuda:0", "cuda:0,1"):
        with pytest.raises(UserError, match=cause):
            place(FINETUNE, asked)
    result = sentilab.train("demo", model="lstm", epochs=1, calibrate=False).result
    assert result.device == "cpu" and result.notes[0] == f"No GPU is used. {devices.survey().obstacles['cuda']}"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert devices.choose("auto").note == ""


def test_cards_work_without_nvml(monkeypatch, tmp_path):
    mock_driver(monkeypatch, has_nvml=False)
    monkeypatch.setattr(torch.version, "hip", "7.0")
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["gfx90a", "gfx942"])
    assert devices.choose("cuda:1").summary() == "Card"
    monkeypatch.setattr(devices, "DRIVER_FILES", [tmp_path])
    assert devices.choose("auto").id == "cuda:0"


def test_with_mig_only_the_slices_that_cuda_has_are_listed(monkeypatch):
    mock_driver(monkeypatch).pop()
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-1,MIG-0")
    [card] = devices.survey().cards
    assert (card.id, card.keys, card.free) == ("cuda:0", {"MIG-1"}, 30 << 30)


@pytest.mark.parametrize(
    ("major", "minor", "works"), [(7, 0, False), (7, 5, True), (8, 9, True), (10, 0, False), (13, 0, True)]
)
def test_auto_passes_over_a_card_that_torch_has_no_code_for(monkeypatch, major, minor, works):
    freest = mock_driver(monkeypatch)[1]
    freest.major, freest.minor = major, minor
    assert devices.choose("auto").id == ("cuda:1" if works else "cuda:0")
    if not works:
        with pytest.raises(UserError, match=f"no code for the Card, which is sm_{major}{minor}"):
            devices.choose("cuda:1")


def test_a_run_resumes_on_another_device():
    run, owner = store.create(Spec("lstm", replace(LSTM, epochs=1), Source("demo"), device="cuda:99"))
    owner.release()
    assert "add --device" in refusal("resume", run.name)
    assert run.state().status == "interrupted"
    assert run_json("resume", run.name, "--device", "cpu")["device"] == "cpu"
    assert json.loads((run.folder / "run.json").read_text())["device"] == "cpu"


def test_threads_respect_the_cpus_that_the_process_may_use(monkeypatch):
    monkeypatch.setattr(cpus.os, "sched_getaffinity", lambda pid: {3}, raising=False)
    assert cpus.usable_cpus.__wrapped__() == 1
    assert devices.cpu().keys == {"core 3"}
