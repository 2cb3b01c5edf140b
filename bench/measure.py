"""Timing whole processes."""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sentilab.backend.cpus import usable_cpus

SENTILAB = str(Path(sys.executable).with_name("sentilab"))
# A process inherits its parent's peak memory, so a small one starts it.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[2:], timeout=None if sys.argv[1] == "None" else float(sys.argv[1]))
print("\\n", time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float  # peak resident memory
    report: dict  # the last line of standard output, if that is a JSON object


def peer(name: str, *arguments: object) -> list[object]:
    return [sys.executable, "-m", f"bench.peers.{name}", *arguments]


def measure(command: list[object], timeout: float | None = None) -> Measured:
    done = subprocess.run([sys.executable, "-S", "-c", LAUNCHER, str(timeout), *map(str, command)], capture_output=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr.decode()[-2000:]}")
    *lines, usage = done.stdout.strip().splitlines()
    seconds, peak = map(float, usage.split())
    last = next(filter(None, reversed(lines)), b"")
    return Measured(seconds, megabytes(peak), json.loads(last) if last.startswith(b"{") else {})


def megabytes(maxrss: float) -> float:
    return maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def side_by_side(commands: dict[str, Callable[[int], list[object]]], repeats: int) -> dict[str, list[Measured]]:
    """The commands take turns, so that a machine's drift falls on all alike. Each is told the round's number."""
    results: dict[str, list[Measured]] = {name: [] for name in commands}
    for number in range(repeats):
        for name, command in commands.items():
            results[name].append(measure(command(number)))
    return results


def median(runs: list[Measured], what: str = "seconds") -> float:
    return statistics.median(getattr(run, what) if hasattr(run, what) else run.report[what] for run in runs)


def scratch_home() -> tempfile.TemporaryDirectory:
    """Keep the benchmark's runs apart from the user's."""
    folder = tempfile.TemporaryDirectory(prefix="sentilab-bench-")
    os.environ["SENTILAB_HOME"] = folder.name
    return folder


def run_parts(module: str, about: str | None, *parts: Callable[[Path, Path], None]) -> None:
    """The command line of a benchmark. Each part gets the data's folder, and a new home to work in."""
    by_name, parser = (
        {part.__name__: part for part in parts},
        argparse.ArgumentParser(f"python -m bench.{module}", description=about),
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--only", choices=by_name, action="append")
    options = parser.parse_args()
    print(hardware())
    for name in options.only or by_name:
        with scratch_home() as home:
            by_name[name](options.data, Path(home))


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(": ")[2] for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    return f"{usable_cpus()} cores of {names[0] if names else platform.machine()}, Python {platform.python_version()}"


def print_table(title: str, *rows: list[object]) -> None:
    """In Markdown; the first row is the header."""
    print(f"\n### {title}\n")
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
