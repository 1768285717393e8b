"""How the launches of one file have gone."""

from dataclasses import dataclass

from runner.drivers.launch import Room


@dataclass
class Launches:
    number: int = 0
    """How many have started the file."""
    seconds: float = 0.0
    """The time that they spent on this file."""
    startup_error: str = ""
    """If the latest one ended before it started any file: why."""
    was_cut_short: bool = False
    """Whether the latest one was stopped midway, so that the file may have more tests."""
    is_stalled: bool = False
    """Whether the latest one had its chance and gave nothing that was asked of it."""
    needs_cold: bool = False
    """Whether a warm process has found that it would not test the file as a cold one does."""
    has_started_over: bool = False
    """Whether one worker has run the file again, whole. No other worker joins it from then on."""
    cannot_check_shortcuts: bool = False
    """Whether a launch that was to try some tests with shortcuts again has run none of them."""

    def enter_startup_error(self, error: str, room: Room) -> None:
        """Beside other workers, who may have taken the memory, a failed start gets a retry."""
        self.is_stalled = room is Room.MACHINE or bool(self.startup_error)
        self.startup_error = error
