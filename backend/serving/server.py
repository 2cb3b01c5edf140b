"""Serving a classifier until the process is told to end."""

import argparse
import ipaddress
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from sentilab.backend.errors import UserError, describe
from sentilab.backend.models.classifier import Classifier

HOST, PORT, TOKEN_VARIABLE = "127.0.0.1", 8000, "SENTILAB_TOKEN"
MOST_CONNECTIONS, SECONDS_TO_FINISH = 1024, 20


def serve(
    load: Callable[[], Classifier],
    name: str,
    host: str = HOST,
    port: int = PORT,
    token: str | None = None,
    allowed_hosts: Sequence[str] = (),
) -> None:
    """Requests that have arrived are answered before it returns. Port 0 takes a free one."""
    import uvicorn

    from sentilab.backend.serving.api import application

    token = token or os.environ.get(TOKEN_VARIABLE) or None
    with _listening(host, port, token) as listener:
        classifier = load()
        classifier.predict(["warm up"])
        names = [
            "localhost",
            host,
            *allowed_hosts,
            *([] if _is_loopback(listener.getsockname()[0]) else [socket.gethostname()]),
        ]
        config = uvicorn.Config(
            application(classifier, name, names, token),
            log_level="warning",
            access_log=False,
            server_header=False,
            ws="none",
            limit_concurrency=MOST_CONNECTIONS,
            timeout_graceful_shutdown=SECONDS_TO_FINISH,
            proxy_headers=False,
        )
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn passes the signal on once it has stopped
        with suppress(KeyboardInterrupt):
            listener.listen()
            print(
                f"Serving {name} at {address}/predict, with its description at {address}/docs",
                file=sys.stderr,
                flush=True,
            )
            uvicorn.Server(config).run([listener])


def _listening(host: str, port: int, token: str | None) -> socket.socket:
    try:
        [(family, kind, protocol, _, address), *_] = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        if not (token or _is_loopback(str(address[0]))):
            raise UserError(f"Others can reach {host}, so it needs a token. Set {TOKEN_VARIABLE}, or give --token.")
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"Cannot listen on {host}, port {port}: {describe(error)}. Choose another --host or --port."
        ) from None
    return listener


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def main(load: Callable[[], Classifier], name: str) -> None:
    """The command line of an exported package."""
    parser = argparse.ArgumentParser(f"python -m {name}", description="Serve the model over HTTP.")
    parser.add_argument("--host", default=HOST, help="any other than loopback needs a token")
    parser.add_argument("--port", type=int, default=PORT)
    parser.add_argument("--token", help=f"that clients must send; by default {TOKEN_VARIABLE}")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="a further name of this server"
    )
    options = parser.parse_args()
    try:
        serve(load, name, options.host, options.port, options.token, options.allow_host)
    except ModuleNotFoundError as error:
        parser.error(f"{error.name} is missing. Install the package with its extra: pip install '{name}[serve]'")
    except UserError as error:
        parser.error(str(error))
