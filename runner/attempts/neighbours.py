"""The results that other workers may have caused, and the room that settles each of them."""

import re

from runner.drivers.launch import Room
from runner.model.records import FAILURES, Attempt, Outcome

# SIGKILL is how the kernel ends a test, a compiler or a data loader when the machine has no memory.
_LACKS_THE_MACHINE = re.compile(
    r"^crash \(SIGKILL|Killed signal terminated program|killed by signal: Killed"
    r"|address already in use|EADDRINUSE|\bMemoryError|bad_alloc|can(?:not|'t) allocate memory",
    re.IGNORECASE,
)
_HOST_MEMORY = re.compile(r"\b(?:cpu|host|system) memory|\bRAM\b", re.IGNORECASE)
_LACKS_THE_DEVICE = re.compile(
    r"out[ _]?of[ _]?(?:\w+[ _])?memory|_ALLOC_FAILED|ErrorMemoryAllocation|busy or unavailable",
    re.IGNORECASE,
)
_SKIPS_FOR_MEMORY = re.compile(
    r"\b(?:insufficient|not enough|too little|needs?|requires?|out of)\b.{0,40}\b(?:memory|RAM)\b"
    r"(?![ _-](?:format|efficient))",
    re.IGNORECASE,
)
_SKIPS_FOR_DEVICES = re.compile(
    r"at least \d|\d\+? (?:\w+ )?(?:[gxnh]pu|device|accelerator)|multi.?(?:[gxnh]pu|device)"
    r"|(?:not enough|fewer|more|insufficient).{0,20}(?:[gxnh]pu|device|accelerator)|world.?size",
    re.IGNORECASE,
)


def room_needed(attempt: Attempt, *, is_distributed: bool) -> Room:
    """What the launch must have had to itself for this attempt to count."""
    if attempt.outcome is Outcome.SKIPPED:
        return _room_for_a_skip(attempt.message, is_distributed=is_distributed)
    if attempt.outcome not in FAILURES:
        return Room.SHARED
    if _LACKS_THE_MACHINE.search(attempt.message):
        return Room.MACHINE
    if attempt.outcome is Outcome.TIMEOUT:
        # A rank that has connected to another worker's port waits for ever.
        return Room.MACHINE if is_distributed else Room.DEVICE
    return Room.DEVICE if _LACKS_THE_DEVICE.search(attempt.message) else Room.SHARED


def _room_for_a_skip(reason: str, *, is_distributed: bool) -> Room:
    if is_distributed and _SKIPS_FOR_DEVICES.search(reason):
        return Room.MACHINE
    if _SKIPS_FOR_MEMORY.search(reason):
        return Room.MACHINE if _HOST_MEMORY.search(reason) else Room.DEVICE
    return Room.SHARED


def telling_phrases(message: str) -> list[str]:
    """The phrases of a message by which `room_needed` decides."""
    signs = (
        *(_LACKS_THE_MACHINE, _LACKS_THE_DEVICE),
        *(_SKIPS_FOR_MEMORY, _HOST_MEMORY, _SKIPS_FOR_DEVICES),
    )
    return [match[0] for sign in signs if (match := sign.search(message))]
