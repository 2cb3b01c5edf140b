"""Running the real commands, in processes of their own."""

import json
import subprocess
import sys
import time

SENTILAB = [sys.executable, "-m", "sentilab"]


def run(*arguments, status=0, **options):
    done = subprocess.run([*SENTILAB, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def refusal(*arguments, **options):
    done = run(*arguments, status=2, **options)
    assert not done.stdout
    return done.stderr


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(0.005)
