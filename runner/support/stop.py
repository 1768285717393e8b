"""The reasons to end a run early: a signal, the deadline, `--maxfail`, or a worker's error."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator

from runner.support.text import duration

_MOST_FOR_REPORTS = 120
"""The most seconds before the deadline that are kept for writing the reports."""
SIGNALS = [sig for sig in signal.Signals if sig.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


class Stop:
    """Whether, and why, the command should end early. All of its threads share one."""

    def __init__(self) -> None:
        self.signalled = False
        self.findings = 0
        """For `--maxfail`: how many are confirmed so far, in all suites of the command."""
        self._reason = ""
        self._started = time.monotonic()
        self._deadline: float | None = None

    def set_deadline(self, seconds: float | None) -> None:
        """The deadline counts from when this object was made, so several suites can share it."""
        self._deadline = seconds

    def request(self, reason: str) -> None:
        self._reason = self._reason or reason

    def withdraw(self, reason: str) -> None:
        if self._reason == reason:
            self._reason = ""

    @property
    def reason(self) -> str:
        """Empty while the run may go on."""
        if self._deadline is not None:
            for_reports = min(max(self._deadline / 20, 1), _MOST_FOR_REPORTS)
            if time.monotonic() - self._started > self._deadline - for_reports:
                self.request(f"stopped at the deadline of {duration(self._deadline)}")
        return self._reason

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Within this, a signal requests a stop, and does not end the process."""

        def handle(number: int, _: object) -> None:
            self.signalled = True
            self.request(f"stopped by {signal.Signals(number).name}")

        old_handlers = {}
        if threading.current_thread() is threading.main_thread():
            for number in SIGNALS:
                is_ignored = signal.getsignal(number) == signal.SIG_IGN
                if not (is_ignored and number.name == "SIGHUP"):  # nohup ignores it on purpose.
                    old_handlers[number] = signal.signal(number, handle)
        try:
            yield
        finally:
            for number, handler in old_handlers.items():
                signal.signal(number, handler)
