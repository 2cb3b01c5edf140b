"""`sentilab serve` against peers behind plain FastAPI. The clients share the computer with the server."""

import asyncio
import json
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from itertools import cycle, islice

import numpy as np
import psutil
import uvloop

import sentilab
from bench.grid import splits
from bench.measure import SENTILAB, peer, print_table, run_parts

CLIENTS = 32
HEAD = "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
DATA = "suite/banking77"


@contextmanager
def server(command):
    """`command` is made from a port. Gives the port, once it is open, and the process."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*map(str, command(port))]) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield port, psutil.Process(process.pid)
        finally:
            process.terminate()


def load(port, texts, count):
    """Requests a second, the 99th percentile in ms, and the errors. A bare client leaves the CPU to the server."""
    bodies, waits, errors = islice(cycle(json.dumps({"texts": [text]}) for text in texts), count), [], []

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for body in bodies:
            sent = time.perf_counter()
            writer.write(f"{HEAD}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            reply = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", reply)[1]))
            waits.append(time.perf_counter() - sent)
            errors.append(not reply.startswith(b"HTTP/1.1 200"))
        writer.close()

    async def clients():
        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    started = time.perf_counter()
    uvloop.run(clients())
    return count / (time.perf_counter() - started), 1000 * np.quantile(waits, 0.99), sum(errors)


def ours(data, model):
    name = sentilab.train(data / DATA, model=model).name
    return lambda port: [SENTILAB, "serve", name, "--port", port]


def requests(data, work):
    texts, rows = list(splits(data / DATA)[1].text), []
    for model, other, count in (("ngram", "scikit", 4000), ("embed", "sentence-transformers", 1000)):
        for name, command in (
            (f"`{model}`", ours(data, model)),
            (other, lambda port, other=other: peer("served", other, data / DATA, port)),
        ):
            with server(command) as (port, process):
                load(port, texts[::-1], 100)
                rate, slowest, errors = load(port, texts, count)
                rows.append(
                    [name, f"{rate:,.0f}", f"{slowest:.0f} ms", errors, f"{process.memory_info().rss / 1e6:,.0f} MB"]
                )
    print_table("Serving", ["system", "requests a second", "99th percentile", "errors", "memory"], *rows)


def endurance(data, work):
    texts, rows = list(splits(data / DATA)[1].text), []
    with server(ours(data, "ngram")) as (port, process):
        for done in range(25_000, 100_001, 25_000):
            rate, _, errors = load(port, [f"{text} {done + n}" for n, text in enumerate(texts)], 25_000)
            rows.append([f"{done:,}", f"{rate:,.0f}", errors, f"{process.memory_info().rss / 1e6:,.1f} MB"])
    print_table("Endurance", ["requests", "a second", "errors", "memory"], *rows)


if __name__ == "__main__":
    run_parts(__name__, __doc__, requests, endurance)
