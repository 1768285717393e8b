"""The errors of a distributed test's ranks, which PyTorch reports as one failure."""

import re

from runner.model.messages import headline

_RANK_FAILED = re.compile(
    r"^(?:RuntimeError: )?(?=(?:Process|Thread) \d+ exited with .*exception:$)", re.MULTILINE
)
_QUOTES_ONE_RANK = re.compile(
    r"RuntimeError: Exception in worker process:|[\w.]*ProcessRaisedException:"
)
# What gloo, NCCL and the store raise in one rank when another rank has gone.
_LOST_PEER = re.compile(
    r"(?:RuntimeError|[\w.]*Dist\w*Error): .*(?:Connection (?:closed|reset) by peer|Broken pipe"
    r"|remote process exited|Failed to recv, got 0 bytes|connectFullMesh failed)",
    re.IGNORECASE,
)


def errors_of_ranks(message: str) -> list[str]:
    """A message for each rank that PyTorch's message quotes. Empty for any other message."""
    if _QUOTES_ONE_RANK.match(message):
        return [message]
    if not _RANK_FAILED.match(message):
        return []
    return [f"RuntimeError: {error.strip()}" for error in _RANK_FAILED.split(message) if error]


def reports_a_lost_peer(message: str) -> bool:
    """Whether the error is only the consequence of another rank's end."""
    return bool(_LOST_PEER.match(headline(message)))
