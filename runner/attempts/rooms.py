"""What the launches of one file must have to themselves."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from runner.attempts.lacks import lack_of, room_to_confirm
from runner.drivers.launch import Room
from runner.model.ids import ResultKey
from runner.model.records import Attempt, set_aside


@dataclass
class Rooms:
    is_distributed: bool
    has_accelerator: bool
    least: Room = Room.SHARED
    """What every further launch needs, because other workers may have made the whole file fail."""
    serial: set[ResultKey] = field(default_factory=set)
    """The tests that upstream marks as `serial`."""
    lacked: dict[ResultKey, Room] = field(default_factory=dict)
    """The tests that lacked something beside other workers, and the room that they get now."""

    def for_test(self, key: ResultKey) -> Room:
        """What any launch of this test needs."""
        return self.lacked.get(key, Room.DEVICE if key in self.serial else Room.SHARED)

    def to_confirm(self, attempts: Iterable[Attempt]) -> Room:
        """What the last attempt needs, after these."""
        room = Room.SHARED
        for attempt in attempts:
            needed = room_to_confirm(
                attempt, is_distributed=self.is_distributed, has_accelerator=self.has_accelerator
            )
            room = max(room, needed)
        return room

    def weigh(self, attempt: Attempt, had: Room) -> tuple[Attempt, Room]:
        """Mark an attempt by the room that it had. Also returns the room that it should have had.

        It is set aside if it lacked something that other workers may have had. Any other failure
        counts, but it is `crowded` if it had too little room to be a test's last attempt.
        """
        lack = lack_of(attempt, is_distributed=self.is_distributed)
        if lack and lack.room > had:
            return set_aside(attempt, lack.interference), lack.room
        needed = self.to_confirm([attempt])
        if needed > had:
            attempt = replace(attempt, crowded=True)
        return attempt, needed

    def widen(self, room: Room) -> None:
        self.least = max(self.least, room)
