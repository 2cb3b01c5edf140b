"""Bringing a run's JSON up to today's format, in memory. A finished run's folder is never rewritten.

A step only fills in what is missing, so it does no harm to a file that has been through it. A setting that a stored run
lacks needs no step: see `setting` in `sentilab.backend.models.settings`.
"""

from collections.abc import Callable
from typing import Any

from sentilab.backend.files import FORMAT

Json = dict[str, Any]
Step = Callable[[Json, Json], Json]  # from a file's content, and that of run.json


def _run_from_1(run: Json, _: Json) -> Json:
    return {"split_method": "position", **run}


def _data_from_1(data: Json, run: Json) -> Json:
    return {"label_column": run["source"]["label"], "groups": None, **data}


def _result_from_1(result: Json, run: Json) -> Json:
    rows, refitted = result["rows"], run["family"] == "ensemble" or run["config"].get("refit")
    return {"training_rows": rows["train"] + (rows["validation"] if refitted else 0), **result}


def _model_from_1(metadata: Json, run: Json) -> Json:
    described = {"format": 1, "family": run["family"], "config": run["config"], "label_type": "str"}
    return {**described, "class_priors": metadata.get("shares"), **metadata}


STEPS: dict[int, dict[str, Step]] = {  # by the format that they start from, and by file
    1: {
        "run.json": _run_from_1,
        "data.json": _data_from_1,
        "result.json": _result_from_1,
        "model.safetensors": _model_from_1,
    },
}


def migrated(file: str, content: Json, run: Json) -> Json:
    for version in range(run["format"], FORMAT):
        if step := STEPS[version].get(file):
            content = step(content, run)
    return content
