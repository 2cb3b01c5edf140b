"""Keys that arrive in a burst, as they do over a slow SSH connection, act as if they were typed one by one."""

import asyncio
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

DRAIN_TIMEOUT = 1.0  # seconds; a widget that is being removed may never answer


class OrderedKeys(App[None]):
    """Textual sends each key to the focus of the moment, which the key before may be about to move: `/quite` would
    quit instead of searching. So a key waits here until the last one has had its effect."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.typed_ahead: asyncio.Queue[events.Event] = asyncio.Queue()
        self._passing: asyncio.Task[None] | None = None

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.typed_ahead.put_nowait(event)
        else:
            await super().on_event(event)

    def on_mount(self) -> None:
        self._passing = asyncio.create_task(self._pass_on())

    def on_unmount(self) -> None:
        if self._passing:
            self._passing.cancel()

    async def _pass_on(self) -> None:
        while True:
            self.call_later(super().on_event, await self.typed_ahead.get())
            await _drained(self)
            calm = 0
            while calm < 2 and self.screen_stack:  # once for the key itself, once for the messages that it sent
                focus = self.focused or self.screen
                for node in focus.ancestors_with_self:
                    await _drained(node)
                calm = calm + 1 if self.screen_stack and focus is (self.focused or self.screen) else 0
            self.typed_ahead.task_done()


async def _drained(node: MessagePump) -> None:
    """Wait until the node has handled the messages that it holds now."""
    done = asyncio.Event()
    if node.call_later(done.set):
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_TIMEOUT):
                await done.wait()
