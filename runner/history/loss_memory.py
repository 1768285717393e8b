"""What a stored run knew of lost tests: the counts that it was held to, and the tests it lacked.

The next night starts from this, and so goes on reporting a loss until someone accepts it.
"""

import zlib

from msgspec import Struct
from msgspec.structs import replace

from runner.model.codec import ENCODER, decoder
from runner.model.counts import Count
from runner.model.runs import Run, Vanished


class _StoredMemory(Struct, frozen=True):
    known: dict[str, Count]
    handed_on: tuple[Vanished, ...]
    vanished: tuple[Vanished, ...]


_DECODER = decoder(_StoredMemory)


def packed_memory(run: Run) -> bytes:
    """All shards are held to the same counts, so only the first keeps them."""
    known = run.info.known if run.info.position.index == 1 else {}
    lost = tuple(test for test in run.vanished if not test.is_excused)
    return zlib.compress(ENCODER.encode(_StoredMemory(known, run.info.handed_on, lost)))


def with_memory(run: Run, packed: bytes) -> Run:
    memory = _DECODER.decode(zlib.decompress(packed))
    info = replace(run.info, known=memory.known, handed_on=memory.handed_on)
    return replace(run, info=info, vanished=memory.vanished)
