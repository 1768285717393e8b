"""The process that was started: it asks a server for a warm one, and then stands in for that."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import resource
import signal
import socket
import sys
from pathlib import Path
from typing import NoReturn

from . import RELAY_NAME, SERVER_NAME, note
from .policy import SERVER_OF_RANKS, Template
from .request import CATCHABLE, Request, rename_process

_SERVE = f"from {__package__}.server import main; main()"
_LONGEST_ANSWER = 4096


def hand_over(folder: Path, template: Template) -> None:
    """Returns only if the template's server cannot start this process."""
    request = Request.of_this_process()
    key = ascii((sys.executable, sys.flags, sys.warnoptions, sys._xoptions, template.owner))
    prefix = "ranks" if template.owner else "base"
    address = folder / f"{prefix}-{hashlib.sha256(key.encode()).hexdigest()[:12]}.socket"
    if address.with_suffix(".unusable").exists():
        return
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        try:
            _connect(server, address, template, request)
            socket.send_fds(server, [json.dumps(request).encode()], request.descriptors)
            answer = json.loads(server.recv(_LONGEST_ANSWER))
        except (OSError, ValueError):
            address.with_suffix(".unusable").touch()
            note(folder, "some processes started cold, since their warm server has ended")
            return
        if isinstance(answer, int):
            _stand_in(answer, server, request)
        if not template.owner and SERVER_OF_RANKS not in sys.argv:
            note(folder, f"some processes started cold: {answer}")


def _connect(server: socket.socket, address: Path, template: Template, request: Request) -> None:
    """The first to come starts the server, and all wait in its socket's queue."""
    folder = os.open(address.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        short = f"/proc/self/fd/{folder}/{address.name}"  # a socket's path has 107 bytes at most
        if server.connect_ex(short):
            for old in address.parent.glob("ranks-*.socket" if template.owner else address.name):
                old.unlink()  # which ends its server
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
                listener.bind(short)
                listener.listen(socket.SOMAXCONN)
                _start_server(listener, address, template, request)
            server.connect(short)
    finally:
        os.close(folder)


def _start_server(
    listener: socket.socket, address: Path, template: Template, request: Request
) -> None:
    import subprocess

    address.with_suffix(".json").write_text(json.dumps(template), encoding="utf-8")
    role = [SERVER_OF_RANKS] if template.owner else []
    with address.with_suffix(".log").open("wb") as log:
        server = subprocess.Popen(
            [*request.interpreter, "-c", _SERVE, str(address), *role],
            stdin=listener.fileno(),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    server.returncode = 0  # nobody waits for it: it ends with the launch


def _stand_in(pid: int, server: socket.socket, request: Request) -> NoReturn:
    """Pass signals on, and end as the warm process does. If we are killed, the server kills it."""

    def pass_on(number: int, _: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)

    for number in CATCHABLE - {signal.SIGCHLD}:
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    rename_process(SERVER_NAME if SERVER_OF_RANKS in sys.argv else RELAY_NAME)
    for descriptor in request.descriptors:
        os.close(descriptor)
    try:
        status = int(server.recv(_LONGEST_ANSWER))
    except (OSError, ValueError):  # the server is gone, and nobody will know how it ends
        pass_on(signal.SIGKILL, None)
        status = -signal.SIGKILL
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status in CATCHABLE:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)
