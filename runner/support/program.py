"""How this user starts torchgate, so that a suggested command can be pasted as it is."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar

from runner.support import shell

STARTER: ContextVar[Callable[[str], Sequence[str]]] = ContextVar(
    "starter", default=lambda name: ("torchgate", name)
)
"""From a command's name, the words that go before its arguments. The nox sessions set their own."""


def command(name: str, *arguments: str) -> str:
    return shell.join([*STARTER.get()(name), *arguments])
