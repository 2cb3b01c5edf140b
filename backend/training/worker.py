"""The detached training process. Each argument is DESCRIPTOR:FOLDER."""

import sys
from pathlib import Path

from backend.cpus import tune_libraries
from backend.runs.run import Run
from backend.training.thread import train

if __name__ == "__main__":
    tune_libraries()
    arguments = (argument.split(":", 1) for argument in sys.argv[1:])
    train([(Run(Path(folder)), int(owner)) for owner, folder in arguments])
