import asyncio
import json
import re
import select
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest

from sentilab.backend.serving import api
from sentilab.backend.serving.batching import Batcher
from tests.commands import SENTILAB, refusal


@contextmanager
def serving(*command):
    """Gives the port. The server must stop cleanly, having logged nothing but its address."""
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.search(r"127.0.0.1:(\d+)/predict", process.stderr.readline())[1])
        finally:
            process.send_signal(signal.SIGTERM)
        assert (process.stderr.read(), process.wait()) == ("", 0)


def ask(port, body=None, path="/predict", **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(
            "GET" if body is None else "POST", path, json.dumps(body) if isinstance(body, dict) else body, headers
        )
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read())


def test_many_clients_each_get_their_own_answer(model, texts):
    model.choose_threshold(precision=0.9)
    with serving(*SENTILAB, "serve", "tickets") as port, ThreadPoolExecutor(16) as clients:
        replies = list(clients.map(lambda text: ask(port, {"texts": [text]}), texts))
        assert [reply["predictions"][0] for _, reply in replies] == model.classify(texts)
        [explained] = ask(port, {"texts": texts[:1], "explain": True, "top": 2})[1]["predictions"]
        assert explained["words"] and len(explained["labels"]) == 2
        assert ask(port, {"texts": []}) == (200, {"predictions": []})
        assert ask(port, path="/health") == (200, {"status": "ok"})
        assert "texts" in json.dumps(ask(port, path="/openapi.json")[1]["paths"]["/predict"])


def test_bad_requests_are_refused_without_their_text(model):
    bodies = [
        (b'{"texts": ["secret"', 400),
        (b'{"texts": ["secret \xff"]}', 400),
        (b"[" * 100_000, 400),
        ({"texts": "secret"}, 422),
        ({"texts": ["secret", 1]}, 422),
        ({"secret": 1, "texts": []}, 422),
        ({"texts": ["secret"] * 1001}, 413),
        ({"texts": ["secret"] * 21, "explain": True}, 413),
    ]
    with serving(*SENTILAB, "serve", "tickets") as port:
        for body, expected in bodies:
            status, reply = ask(port, body)
            assert status == expected and "secret" not in reply["detail"]
        assert ask(port, b"", **{"Content-Length": "10000001"})[0] == 413
        assert ask(port, {"texts": ["a"]}, Host="elsewhere.example")[0] == 400
        assert ask(port, {"texts": ["a"]}, Host=f"localhost:{port}")[0] == 200


def test_other_hosts_need_a_token(model, monkeypatch):
    assert "needs a token" in refusal("serve", "tickets", "--host", "0.0.0.0")
    monkeypatch.setenv("SENTILAB_TOKEN", "open sesame")
    with serving(*SENTILAB, "serve", "tickets") as port:
        given = ({}, {"Authorization": "Bearer é"}, {"Authorization": "Bearer open sesame"})
        assert [ask(port, {"texts": ["a"]}, **headers)[0] for headers in given] == [401, 401, 200]
        assert ask(port, path="/health")[0] == 200
        assert "Cannot listen" in refusal("serve", "tickets", "--port", port)


def test_overload_gets_503_and_then_it_recovers(model, texts):
    with serving(*SENTILAB, "serve", "tickets") as port:
        slow = [HTTPConnection("127.0.0.1", port) for _ in range(1 + api.BYTES_IN_ALL // api.MOST_BYTES)]
        for connection in slow:
            connection.request("POST", "/predict", b" " * (api.MOST_BYTES - 1), {"Content-Length": api.MOST_BYTES})
        answered = select.select([connection.sock for connection in slow], [], [], 20)[0]
        assert {connection.getresponse().status for connection in slow if connection.sock in answered} == {503}
        for connection in slow:
            connection.close()
        assert any(ask(port, {"texts": texts})[0] == 200 for _ in range(500))


async def test_requests_that_wait_share_a_batch_and_a_failure_ends_only_its_own():
    batches, may_answer = [], threading.Event()

    def answer(texts, options):
        may_answer.wait()
        batches.append(texts)
        return [text * (2 // options) for text in texts]

    batcher = Batcher(answer)
    asked = [asyncio.ensure_future(batcher([text], option)) for text, option in zip("abcd", (1, 1, 0, 2), strict=True)]
    may_answer.set()
    assert [await asked[0], await asked[1], await asked[3]] == [["aa"], ["bb"], ["d"]]
    assert batches == [["a", "b"], ["c"], ["d"]]
    with pytest.raises(ZeroDivisionError):
        await asked[2]
