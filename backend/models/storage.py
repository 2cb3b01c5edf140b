"""Arrays on disk: a safetensors file, with JSON metadata and a checksum of both."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from sentilab.backend.errors import Damaged
from sentilab.backend.files import atomic
from sentilab.backend.models.base import Arrays


def to_bytes(arrays: Arrays, metadata: dict[str, Any]) -> bytes:
    contiguous, described = {name: np.ascontiguousarray(a) for name, a in arrays.items()}, json.dumps(metadata)
    return safetensors.numpy.save(contiguous, {"sentilab": described, "sha256": _digest(contiguous, described)})


def write(path: Path, arrays: Arrays, metadata: dict[str, Any]) -> None:
    with atomic(path) as file:
        file.write(to_bytes(arrays, metadata))


def read(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """Raises Damaged if the file is not as it was written. Files of format 1 have no checksum."""
    try:
        with safetensors.safe_open(path, "np") as stored:
            names, header = stored.keys(), stored.metadata() or {}
            arrays = {name: stored.get_tensor(name) for name in names}
    except safetensors.SafetensorError as error:
        raise Damaged(str(error)) from None
    if "sentilab" not in header:
        raise Damaged("sentilab did not write it")
    if "sha256" in header and header["sha256"] != _digest(arrays, header["sentilab"]):
        raise Damaged("it does not match its checksum")
    return arrays, json.loads(header["sentilab"])


def are_finite(arrays: Arrays) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f")


def _digest(arrays: Arrays, metadata: str) -> str:
    digest = hashlib.sha256(metadata.encode())
    for name in sorted(arrays):
        digest.update(arrays[name].reshape(-1).data)
    return digest.hexdigest()
