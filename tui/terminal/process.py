"""Running the app as a process, which ends promptly however its terminal goes."""

import os
import select
import signal
import sys
import threading
from typing import NoReturn

from textual.app import App

GRACE = 1.0  # seconds to restore the terminal; a stalled or closed one would block that for ever
SWITCH_INTERVAL = 0.0005  # seconds that a busy thread may keep the interface waiting, each time it wakes


def run(app: App) -> NoReturn:
    def end(number: int, frame: object = None) -> None:
        deadline = threading.Timer(GRACE, os._exit, [128 + number])
        deadline.daemon = True
        deadline.start()
        app.call_later(app.exit, return_code=128 + number)

    def await_hangup() -> None:
        """Under nohup or setsid no signal comes, and Textual would read the closed terminal at full speed."""
        terminal = select.poll()
        terminal.register(0, select.POLLHUP)
        if terminal.poll()[0][1] & select.POLLHUP:
            os._exit(128 + signal.SIGHUP)

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, end)
    threading.Thread(target=await_hangup, daemon=True).start()
    sys.setswitchinterval(SWITCH_INTERVAL)
    app.run()
    sys.stdout.flush()
    os._exit(app.return_code or 0)  # an ordinary exit would wait for the thread pools of cancelled work
