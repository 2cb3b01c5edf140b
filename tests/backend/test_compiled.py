import os
import shutil
import sys
from pathlib import Path
from subprocess import check_output

import pytest

import sentilab.backend

MODULES = {
    "constants.py": "STEP = 1",
    "inner.py": """
from sentilab.backend.compiled import kernel

@kernel
def scaled(x):
    return x * 10
""",
    "outer.py": """
from sentilab.backend.compiled import kernel
from sentilab.backend.constants import STEP
from sentilab.backend.inner import scaled

@kernel
def answer(x):
    return scaled(x) + STEP
""",
}
ASK = """
import numba
from sentilab.backend.compiled import announcing_compilation
from sentilab.backend.outer import answer

assert not numba.config.CACHE_DIR
with announcing_compilation(lambda stage, done: print(stage)):
    print(answer(2))
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the backend, with new kernels in it."""
    copy = tmp_path / "sentilab" / "backend"
    shutil.copytree(Path(sentilab.backend.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy.parent / "__init__.py").touch()
    for name, source in MODULES.items():
        (copy / name).write_text(source)
    return copy


def ask(package):
    """The answer in a new process, and whether that announced compilation."""
    home = package.parent / "user"
    environment = {**os.environ, "HOME": str(home), "XDG_CACHE_HOME": str(home / "cache"), "NUMBA_CACHE_DIR": ""}
    printed = check_output([sys.executable, "-B", "-c", ASK], cwd=package.parents[1], env=environment, text=True)
    return int(printed.split()[-1]), "Compiling" in printed


def make_unwritable(folder):
    folder.touch()  # a file in the folder's place stops root too


@pytest.mark.parametrize("writable", [True, False])
def test_a_kernel_is_compiled_once_and_again_when_what_it_imports_changes(package, writable):
    if not writable:
        make_unwritable(package / "__pycache__")
    assert ask(package) == (21, True)
    assert ask(package) == (21, False)
    (package / "inner.py").write_text(MODULES["inner.py"].replace("10", "20"))
    assert ask(package) == (41, True)
    (package / "constants.py").write_text("STEP = 2")
    assert ask(package) == (42, True)


def test_kernels_run_where_no_cache_can_be_written(package):
    make_unwritable(package / "__pycache__")
    make_unwritable(package.parent / "user")
    assert ask(package) == (21, True)


def test_only_old_caches_are_removed(package):
    old, recent = (package / "__pycache__" / "sentilab-kernels" / name for name in ("old", "recent"))
    old.mkdir(parents=True)
    recent.mkdir()
    os.utime(old, (0, 0))
    ask(package)
    assert recent.exists() and not old.exists()
