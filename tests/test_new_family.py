"""A family that is added as docs/architecture.md says works everywhere."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
USE = """
import asyncio, sentilab
from tests.tui.pilots import press, running, shown, write

assert sentilab.TextClassifier("centroid", bits=10).fit(["good", "bad"], [1, 0]).predict(["goodness"]) == [1]

async def main():
    async with running() as pilot:
        await press(pilot, "5")
        await write(pilot, "wonderful")
        print(pilot.app.screen.predictions[0].label, "cannot explain" in shown(pilot))

asyncio.run(main())
"""


def test_one_module_and_one_row_are_enough(tmp_path):
    package, page = tmp_path / "sentilab", (ROOT / "docs/architecture.md").read_text()
    skipped = shutil.ignore_patterns("__pycache__", "backend", "tui")
    for source, copy in [("sentilab", package), ("backend", package / "backend"), ("tui", package / "tui")]:
        shutil.copytree(ROOT / source, copy, ignore=skipped)
    module, row = re.findall(r"^```py\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    (package / "backend/models/centroid.py").write_text(module)
    registry = package / "backend/models/registry.py"
    registry.write_text(registry.read_text().replace("PRESETS = {\n", f"PRESETS = {{\n{row}"))

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(ROOT)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    trained = json.loads(python("-m", "sentilab", "train", "demo", "--model", "centroid", "--bits", "14", "--json"))
    assert trained["test_accuracy"] > 0.65
    assert python("-m", "sentilab", "predict", trained["run"], "wonderful").startswith("pos")
    assert python("-c", USE) == "pos False\n"
