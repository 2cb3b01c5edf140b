"""Requests that wait are answered together, so the model's fixed cost is paid once for them all."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

MOST_TEXTS_TOGETHER = 256

Answer = Callable[[list[str], Any], list[Any]]  # from texts and options to an answer for each


@dataclass(frozen=True)
class _Waiting:
    texts: list[str]
    options: Any
    future: "asyncio.Future[list[Any]]"


class Batcher:
    """A batch is whatever came while the last one was at work, so a lone request never waits for company."""

    def __init__(self, answer: Answer) -> None:
        self._answer, self._waiting = answer, deque[_Waiting]()
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, texts: list[str], options: Any) -> list[Any]:
        self._waiting.append(request := _Waiting(texts, options, asyncio.get_running_loop().create_future()))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await request.future

    async def _work(self) -> None:
        while self._waiting:
            batch, texts = self._next_batch()
            try:
                answers = iter(await asyncio.to_thread(self._answer, texts, batch[0].options))
            except Exception as error:
                for request in batch:
                    if not request.future.done():
                        request.future.set_exception(error)
                continue
            for request in batch:
                own = [next(answers) for _ in request.texts]
                if not request.future.done():  # or its client has gone
                    request.future.set_result(own)

    def _next_batch(self) -> tuple[list[_Waiting], list[str]]:
        batch = [self._waiting.popleft()]
        texts = list(batch[0].texts)
        while self._waiting and self._waiting[0].options == batch[0].options and len(texts) < MOST_TEXTS_TOGETHER:
            batch.append(self._waiting.popleft())
            texts += batch[-1].texts
        return batch, texts
