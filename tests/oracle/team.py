"""The state of one story: the world, the team's folder, and what the oracle knows of its runs."""

from pathlib import Path

from tests.oracle.truth.counts import Counts
from tests.oracle.workplace import Workplace
from tests.oracle.world import first_world


class Team(Workplace):
    def __init__(self, suite):
        super().__init__()
        self.world = first_world(suite)
        self.other_release = None
        """The world of the release that is not installed now, once there has been one."""
        self.counts = Counts()
        self.runs = []
        """Every run whose results were kept, the oldest first."""
        self.history = []
        """The runs that were added to the history."""
        self.in_folder = None
        """The run in this machine's `test-results`, which the next run replaces."""
        self.serial_number = 100
        """For the names and the numbers of new things."""

    @property
    def run_folder(self):
        return Path("test-results", self.world.suite)

    def next_number(self):
        self.serial_number += 1
        return self.serial_number

    def archive(self, run, folder, instead_of=None):
        run.folder = f"nights/{self.next_number()}"
        self.keep(folder, run.folder)
        self.runs = [*(other for other in self.runs if other is not instead_of), run]
