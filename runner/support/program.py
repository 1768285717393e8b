"""How this user starts torchgate, so that a suggested command can be pasted as it is."""

from contextvars import ContextVar

from runner.support import shell

WORDS: ContextVar[tuple[str, ...]] = ContextVar("program", default=("torchgate",))


def command(*arguments: str) -> str:
    return shell.join([*WORDS.get(), *arguments])
