import click

from sentilab.tui.cli.common import run_argument


@click.command(
    "serve",
    epilog="""\b
Example:
  sentilab serve ngram-1 --port 8000
  curl localhost:8000/predict --json '{"texts": ["a wonderful film"]}'""",
)
@run_argument
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other than loopback needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@click.option("--token", help="That clients must send. SENTILAB_TOKEN keeps it out of the list of processes.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="A further name by which clients reach this server.")
def command(run_name: str, host: str, port: int, token: str | None, allow_host: tuple[str, ...]) -> None:
    """Answer over HTTP: POST /predict, /health, and an OpenAPI page at /docs."""
    from sentilab.backend.runs import saved, store
    from sentilab.backend.serving.server import serve

    run = store.find(run_name)
    run.finished()
    serve(lambda: saved.load_model(run), run.name, host, port, token, allow_host)
