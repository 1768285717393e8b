"""The warm interpreter: it imports once, and forks for each request. It listens on its stdin."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
import sys
from pathlib import Path

from ..kernels.observation import OBSERVATION
from ..scratch import SCRATCH, is_test_process, take_own_folder
from . import SERVER_NAME, note
from .policy import Template
from .preload import PRELOAD, has_threads
from .request import Request, rename_process

_LONGEST_REQUEST = 2**20
_MOST_DESCRIPTORS = 253
_IDLE_SECONDS = 1


def main() -> None:
    address = Path(sys.argv[1])
    rename_process(SERVER_NAME)
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    take_own_folder()
    _preload(address)
    request, descriptors = _Server(address).serve()
    request.take_over(descriptors)
    PRELOAD.redo()
    if is_test_process():
        take_own_folder()
    OBSERVATION.start()
    request.run()


def _preload(address: Path) -> None:
    """Do the template's imports. If one is not safe, start again with only those before it."""
    template = Template(*json.loads(address.with_suffix(".json").read_bytes()))
    variables = dict(os.environ)
    sys.argv[:] = template.argv or sys.argv[:1]
    safe, problem = PRELOAD.run(template.modules)
    if problem and not safe:
        note(address.parent, f"nothing could start warm: {problem}")
        os._exit(1)
    if problem:
        note(address.parent, f"less was imported ahead for --warm: {problem}")
        fewer = template._replace(modules=template.modules[:safe])
        address.with_suffix(".json").write_text(json.dumps(fewer), encoding="utf-8")
        os.closerange(3, 2**16)
        os.execve(sys.executable, vars(sys)["orig_argv"], variables)


class _Server:
    def __init__(self, address: Path) -> None:
        self._address = address
        self._listener = socket.socket(fileno=0)
        self._woken, self._wake = socket.socketpair()
        """A signal writes to `_wake`, so that the end of a fork interrupts `select`."""
        self._relays: dict[int, socket.socket] = {}
        """The connection to each fork's relay, by the fork's pid."""
        self._scratch = Path(os.environ[SCRATCH])
        self._own_files = set(self._scratch.rglob("*"))

    def serve(self) -> tuple[Request, list[int]]:
        """Answer requests. Returns only in a fork, with that fork's request and its descriptors."""
        self._wake.setblocking(False)
        signal.set_wakeup_fd(self._wake.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        while self._relays or self._address.exists():
            watched = [self._listener, self._woken, *self._relays.values()]
            ready = select.select(watched, [], [], _IDLE_SECONDS)[0]
            if self._woken in ready:
                self._woken.recv(4096)
            self._reap(ready)
            if self._listener in ready and (forked := self._answer(self._listener.accept()[0])):
                return forked
        os._exit(0)

    def _reap(self, ready: list[socket.socket]) -> None:
        for pid, relay in list(self._relays.items()):
            if relay in ready:  # A relay sends only one message, so this one has been killed.
                os.kill(pid, signal.SIGKILL)
            has_ended, status = os.waitpid(pid, os.WNOHANG)
            if has_ended:
                with self._relays.pop(pid), contextlib.suppress(OSError):
                    relay.send(b"%d" % os.waitstatus_to_exitcode(status))

    def _answer(self, relay: socket.socket) -> tuple[Request, list[int]] | None:
        """Fork for one request, and send the relay the fork's pid, or the reason why there is
        none."""
        message, descriptors, _, _ = socket.recv_fds(relay, _LONGEST_REQUEST, _MOST_DESCRIPTORS)
        if not message:
            return None
        request = Request(*json.loads(message))
        answer: str | int = self._obstacle(request)
        if not answer:
            self._tidy()
            if (answer := os.fork()) == 0:
                self._leave(relay)
                return request, descriptors
            self._relays[answer] = relay
        for descriptor in descriptors:
            os.close(descriptor)
        with contextlib.suppress(OSError):
            relay.send(json.dumps(answer).encode())
        return None

    def _obstacle(self, request: Request) -> str:
        """Why a fork would not behave as a cold process does, if there is a reason."""
        if name := PRELOAD.stale_variable(request.variables):
            return f"{name}, which torch reads at import, has another value for them"
        if has_threads():
            return "the warm interpreter has started a thread"
        folder = Path(request.cwd, request.first_path)
        modules = [*folder.glob("*.py"), *(path.parent for path in folder.glob("*/__init__.py"))]
        hiding = [path for path in modules if path.stem in sys.modules and path.stem[0] != "_"]
        return f"{hiding[0]} takes the place of an installed module" if hiding else ""

    def _tidy(self) -> None:
        """Empty the server's own cache folder, so that no fork finds what an earlier one left.

        Forks can write there, because a module may have noted the folder's path at import.
        """
        if not self._relays:
            for path in set(self._scratch.rglob("*")) - self._own_files:
                with contextlib.suppress(OSError):
                    path.unlink()

    def _leave(self, relay: socket.socket) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for end in (self._listener, self._woken, self._wake, relay, *self._relays.values()):
            end.close()
