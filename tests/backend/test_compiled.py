import os
import shutil
import sys
from pathlib import Path
from subprocess import check_output

import backend

STUDY = """
from backend.analysis.vocabulary import study
from backend.data.load import load
from backend.data.source import Source

print(study(load(Source("demo")), progress=lambda stage, done: print(stage)).size)
"""


def test_compilation_is_announced_once_even_where_the_install_folder_cannot_be_written(tmp_path):
    copy = shutil.copytree(
        Path(backend.__file__).parent, tmp_path / "backend", ignore=shutil.ignore_patterns("__pycache__")
    )
    for module in copy.rglob("__init__.py"):
        module.with_name("__pycache__").touch()  # a file in the folder's place stops root too
    environment = {**os.environ, "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    first, second = (
        check_output([sys.executable, "-c", STUDY], cwd=tmp_path, env=environment, text=True) for _ in "12"
    )
    assert "Compiling" in first and "Compiling" not in second
    assert first.split()[-1] == second.split()[-1]
