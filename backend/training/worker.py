"""The detached training process. Each argument is DESCRIPTOR:FOLDER."""

import sys
from pathlib import Path

from sentilab.backend.cpus import tune_libraries
from sentilab.backend.runs.run import Run
from sentilab.backend.training.thread import recording_crashes, train

if __name__ == "__main__":
    tune_libraries()
    arguments = (argument.split(":", 1) for argument in sys.argv[1:])
    runs = [(Run(Path(folder)), int(owner)) for owner, folder in arguments]
    with recording_crashes(runs[0][0]):
        train(runs)
