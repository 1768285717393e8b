"""What other workers can do to an attempt, and how much room rules that out."""

import re
from dataclasses import dataclass

from runner.drivers.launch import Room
from runner.model.records import FAILURES, Attempt, Interference, Outcome


@dataclass(frozen=True)
class Lack:
    """Something that an attempt did not get, and that other workers may have had."""

    interference: Interference
    room: Room
    """What a launch must have to itself, so that no other worker can be the cause."""


_HOST_MEMORY = Lack(Interference.MEMORY, Room.MACHINE)
_DEVICE_MEMORY = Lack(Interference.MEMORY, Room.DEVICE)
_SIGNS_IN_A_FAILURE = {
    # SIGKILL is how the kernel ends a test, a compiler or a data loader when it has no memory.
    _HOST_MEMORY: re.compile(
        r"^crash \(SIGKILL|Killed signal terminated program|killed by signal: Killed"
        r"|\bMemoryError|bad_alloc|can(?:not|'t) allocate memory"
        r"|STATUS_NO_MEMORY|STATUS_COMMITMENT_LIMIT|paging file is too small"
        r"|DefaultCPUAllocator: not enough memory",
        re.IGNORECASE,
    ),
    Lack(Interference.PORT, Room.MACHINE): re.compile(
        r"address already in use|EADDRINUSE", re.IGNORECASE
    ),
    _DEVICE_MEMORY: re.compile(
        r"out[ _]?of[ _]?(?:\w+[ _])?memory|_ALLOC_FAILED|ErrorMemoryAllocation", re.IGNORECASE
    ),
    Lack(Interference.BUSY_DEVICE, Room.DEVICE): re.compile(r"busy or unavailable", re.IGNORECASE),
}
_SKIPS_FOR_MEMORY = re.compile(
    r"\b(?:insufficient|not enough|too little|needs?|requires?|out of)\b.{0,40}\b(?:memory|RAM)\b"
    r"(?![ _-](?:format|efficient))",
    re.IGNORECASE,
)
_NAMES_THE_HOST = re.compile(r"\b(?:cpu|host|system) memory|\bRAM\b", re.IGNORECASE)
_SKIPS_FOR_DEVICES = re.compile(
    r"at least \d|\d\+? (?:\w+ )?(?:[gxnh]pu|device|accelerator)|multi.?(?:[gxnh]pu|device)"
    r"|(?:not enough|fewer|more|insufficient).{0,20}(?:[gxnh]pu|device|accelerator)|world.?size",
    re.IGNORECASE,
)
# A stack's frames and PyTorch's hint name the test, which may be called `test_out_of_memory`.
_NAMES_OF_CODE = re.compile(r'^[ |]*File ".*|\btest_\w+', re.MULTILINE)


def lack_of(attempt: Attempt, *, is_distributed: bool) -> Lack | None:
    """What the attempt's message says that it lacked, if anything."""
    if attempt.outcome is Outcome.SKIPPED:
        return _lack_behind_a_skip(attempt.message, is_distributed=is_distributed)
    if attempt.outcome in FAILURES:
        message = _NAMES_OF_CODE.sub("", attempt.message)
        for lack, sign in _SIGNS_IN_A_FAILURE.items():
            if sign.search(message):
                return lack
    return None


def _lack_behind_a_skip(reason: str, *, is_distributed: bool) -> Lack | None:
    if is_distributed and _SKIPS_FOR_DEVICES.search(reason):
        return Lack(Interference.FEW_DEVICES, Room.MACHINE)
    if _SKIPS_FOR_MEMORY.search(reason):
        return _HOST_MEMORY if _NAMES_THE_HOST.search(reason) else _DEVICE_MEMORY
    return None


def room_needed(attempt: Attempt, *, is_distributed: bool) -> Room:
    """What the launch must have had to itself for this attempt not to be set aside."""
    lack = lack_of(attempt, is_distributed=is_distributed)
    return lack.room if lack else Room.SHARED


def room_to_confirm(attempt: Attempt, *, is_distributed: bool, has_accelerator: bool) -> Room:
    """What the last attempt at such a failure has to itself, whatever the message says."""
    if attempt.outcome is Outcome.TIMEOUT:
        # A rank that has connected to another worker's port waits for ever.
        return Room.MACHINE if is_distributed else Room.DEVICE
    # A device's libraries have countless ways to fail for lack of memory.
    return Room.DEVICE if has_accelerator and attempt.outcome in FAILURES else Room.SHARED


def telling_phrases(message: str) -> list[str]:
    """The phrases of a message by which `lack_of` decides."""
    message = _NAMES_OF_CODE.sub("", message)
    signs = (*_SIGNS_IN_A_FAILURE.values(), _SKIPS_FOR_MEMORY, _NAMES_THE_HOST, _SKIPS_FOR_DEVICES)
    return [match[0] for sign in signs if (match := sign.search(message))]
