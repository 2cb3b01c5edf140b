"""The detached training process. Each argument is a run's LOCK:LEASE, a descriptor and a path."""

import sys
from pathlib import Path

from sentilab.backend.cpus import tune_libraries
from sentilab.backend.runs.ownership import Ownership
from sentilab.backend.runs.run import Run
from sentilab.backend.training.thread import recording_crashes, train

if __name__ == "__main__":
    tune_libraries()
    arguments = (argument.split(":", 1) for argument in sys.argv[1:])
    runs = [(Run(Path(lease).parent), Ownership(int(lock), Path(lease))) for lock, lease in arguments]
    with recording_crashes(runs[0][0]):
        train(runs)
