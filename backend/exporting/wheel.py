"""A run as a wheel. It holds copies of the modules that predict here, under the package's own name."""

import ast
import base64
import hashlib
import json
import keyword
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from importlib import metadata, util
from io import BytesIO
from pathlib import Path

import numpy as np

from sentilab.backend.errors import UserError
from sentilab.backend.models.classifier import MODEL_FILE, Classifier
from sentilab.backend.models.registry import family_of
from sentilab.backend.serving.predictor import answers

ROOT = "sentilab.backend"
SERVER = {"fastapi", "httptools", "pydantic", "uvicorn", "uvloop"}
ENCODER = {"onnxruntime", "tokenizers"}  # which its module imports late

INIT = '''"""A text classifier, exported from sentilab. `load()` gives it; `python -m {name}` serves it."""

from pathlib import Path

from {name}._backend.models.classifier import Classifier
from {name}._backend.serving.predictor import Predictor

__all__ = ["load"]


def _classifier() -> Classifier:
    return Classifier.load(Path(__file__).parent)


def load() -> Predictor:
    """It has `predict`, `predict_proba`, `classify` and `explain`."""
    return Predictor(_classifier())
'''
MAIN = """from {name} import _classifier
from {name}._backend.serving.server import main

main(_classifier, "{name}")
"""
TRIAL = """
import importlib, json, sys
folder, name, *absent = sys.argv[1:]
sys.path.insert(0, folder)
sys.modules.update(dict.fromkeys(absent))
package = importlib.import_module(name)
answers = importlib.import_module(f"{name}._backend.serving.predictor").answers
print(json.dumps(list(answers(package._classifier(), json.load(sys.stdin)))))
"""


def package_name(wanted: str) -> str:
    name = re.sub(r"[-.+ ]+", "_", wanted).strip("_")
    if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
        raise UserError(f"'{wanted}' cannot name a Python package. Choose a name with --name, such as my_model.")
    if name.lower() in {*sys.stdlib_module_names, "sentilab", "llvmlite", "starlette", *_requirements()}:
        raise UserError(f"A package named '{name}' would hide another of that name. Choose a name with --name.")
    return name


def build(classifier: Classifier, name: str, version: str, card: str) -> tuple[str, bytes]:
    """The wheel's file name and content."""
    family, models = family_of(classifier.config), f"{ROOT}.models"
    roots = [f"{models}.{path.partition(':')[0]}" for path in (family.config_path, family.load_path)]
    sources, libraries = _closure([*roots, f"{ROOT}.serving.predictor"])
    libraries |= ENCODER if f"{models}.encoder.runtime" in sources else set()
    sources |= _closure([f"{ROOT}.serving.server", f"{ROOT}.serving.api"])[0]
    files = {
        f"{name}/_backend/{path.relative_to(_path(ROOT).parent).as_posix()}": path.read_text("utf-8")
        .replace(ROOT, f"{name}._backend")
        .encode()
        for path in sources.values()
    }
    info, known = f"{name.lower()}-{version}.dist-info", _requirements()
    fields = [
        *(f"Requires-Dist: {known[library]}" for library in sorted(libraries)),
        "Provides-Extra: serve",
        *(f'Requires-Dist: {known[library]}; extra == "serve"' for library in sorted(SERVER)),
    ]
    header = [
        "Metadata-Version: 2.1",
        f"Name: {name}",
        f"Version: {version}",
        "Summary: A text classifier",
        "Requires-Python: >=3.11",
        "Classifier: Private :: Do Not Upload",
    ]
    texts = {
        f"{name}/__init__.py": INIT.format(name=name),
        f"{name}/__main__.py": MAIN.format(name=name),
        f"{name}/README.md": card,
        f"{info}/METADATA": "\n".join([*header, *fields, "Description-Content-Type: text/markdown", "", card]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: sentilab\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files |= {f"{name}/{MODEL_FILE}": classifier.to_bytes()} | {path: text.encode() for path, text in texts.items()}
    record = [f"{path},sha256={_digest(content)},{len(content)}" for path, content in files.items()]
    files[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,", ""]).encode()
    with zipfile.ZipFile(packed := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path, time.localtime()[:6])
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return f"{name.lower()}-{version}-py3-none-any.whl", packed.getvalue()


def check(wheel: bytes, name: str, classifier: Classifier, texts: list[str]) -> None:
    """In another process, which cannot import sentilab or a library that the wheel does not ask for."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(BytesIO(wheel)) as archive:
        archive.extractall(folder)
        asked = next(Path(folder).glob("*.dist-info/METADATA")).read_text("utf-8")
        absent = [
            library
            for library in ("sentilab", "torch", "pyarrow", "sklearn", "scipy")
            if f"Requires-Dist: {library}" not in asked
        ]
        command = [sys.executable, "-P", "-c", TRIAL, folder, name, *absent]
        trial = subprocess.run(command, input=json.dumps(texts), capture_output=True, text=True)
    if trial.returncode:
        raise UserError(f"The exported package does not work: {trial.stderr.strip().rpartition(chr(10))[2]}")
    for theirs, ours in zip(json.loads(trial.stdout), answers(classifier, texts), strict=True):
        numbers = [[answer.pop("confidence"), *answer.pop("probabilities").values()] for answer in (theirs, ours)]
        if theirs != ours or not np.allclose(numbers[0], numbers[1], atol=1e-5):
            raise UserError("The exported package gives other answers than the run, so it was not written.")


def _closure(modules: list[str]) -> tuple[dict[str, Path], set[str]]:
    """These modules with all of ours that they import at their top, and the libraries that those import there."""
    found: dict[str, Path] = {}
    libraries: set[str] = set()
    while modules:
        if (module := modules.pop()) not in found:
            found[module] = _path(module)
            modules += [module.rpartition(".")[0]] * (module != ROOT)
            for imported in _imports(found[module]):
                if imported.startswith(ROOT):
                    modules.append(imported)
                else:
                    libraries.add(imported.partition(".")[0])
    return found, libraries - sys.stdlib_module_names


def _imports(path: Path) -> Iterator[str]:
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            if node.module.startswith(ROOT) and (package := _path(node.module)).name == "__init__.py":
                yield from (f"{node.module}.{a.name}" for a in node.names if package.with_name(f"{a.name}.py").exists())


def _path(module: str) -> Path:
    spec = util.find_spec(module)
    assert spec and spec.origin
    return Path(spec.origin)


def _requirements() -> dict[str, str]:
    """sentilab's own, by name."""
    plain = (line for line in metadata.requires("sentilab") or () if "extra ==" not in line)
    return {re.split(r"[^\w-]", line)[0]: line for line in plain}


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
