"""The relay: a new process that asks a server for a warm fork, and then stands in for the fork."""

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

# The server's frames stay at the bottom of each fork's stack. Dynamo's tests compare stacks, and
# leave out the frames of other files only if those have a line of source. So this goes into a file.
_SERVE = f"from {__package__}.server import main\nmain()\n"
_LONGEST_ANSWER = 4096


def hand_over(folder: Path, template: Template) -> None:
    """Have the template's server run this process's program. Returns only if the server cannot."""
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
    """Connect to the server. The first process to come starts it, and all wait on its socket."""
    folder = os.open(address.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        # A socket's path may have 107 bytes at most.
        short = f"/proc/self/fd/{folder}/{address.name}"
        if server.connect_ex(short):
            for old in address.parent.glob("ranks-*.socket" if template.owner else address.name):
                old.unlink()  # A server ends when its socket is gone.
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
    script = address.with_suffix(".py")
    script.write_text(_SERVE, encoding="utf-8")
    role = [SERVER_OF_RANKS] if template.owner else []
    with address.with_suffix(".log").open("wb") as log:
        server = subprocess.Popen(
            [*request.interpreter, str(script), str(address), *role],
            stdin=listener.fileno(),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    server.returncode = 0  # Nobody waits for the server, which ends with the launch.


def _stand_in(pid: int, server: socket.socket, request: Request) -> NoReturn:
    """Pass signals on to the fork, and end as it does. If the relay is killed, the server kills the
    fork."""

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
    except (OSError, ValueError):  # The server is gone, so nobody could learn how the fork ends.
        pass_on(signal.SIGKILL, None)
        status = -signal.SIGKILL
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status in CATCHABLE:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)
