import os
import shutil
import sys
from pathlib import Path
from subprocess import run

import backend
import tui


def test_compilation_is_announced_once_even_where_the_install_folder_cannot_be_written(tmp_path):
    for package in (backend, tui):
        copy = tmp_path / package.__name__
        shutil.copytree(Path(package.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
        for module in copy.rglob("__init__.py"):
            module.with_name("__pycache__").touch()  # a file in the folder's place stops root too
    environment = {**os.environ, "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "tui.cli", "vocab", "demo"]
    first, second = (
        run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True) for _ in "12"
    )
    assert "Compiling" in first.stderr and "Compiling" not in second.stderr
    assert first.stdout == second.stdout
