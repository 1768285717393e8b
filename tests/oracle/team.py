"""The state of one story: the world, the team's folder, and what the oracle knows of its runs."""

from pathlib import Path

from tests.oracle.truth.counts import Counts
from tests.oracle.truth.memory import Memory
from tests.oracle.truth.runs import Run
from tests.oracle.workplace import Workplace, write
from tests.oracle.world import first_world


class Team(Workplace):
    def __init__(self, settings):
        super().__init__()
        self.settings = settings
        self.world = first_world(settings.suite, settings.platform, settings.is_big)
        self.other_releases = {}
        """The world of each release that has been installed, and is not now."""
        self.counts = Counts()
        self.runs = []
        """Every run whose results were kept, the oldest first."""
        self.history = []
        """The runs that were added to the history."""
        self.in_folder = None
        """The run in this machine's `test-results`, which the next run replaces."""
        self.twin = None
        """The latest run of a second suite, which has the same files."""
        self._serial_number = 100
        if settings.max_recovered != type(settings)().max_recovered:
            suites = f"{{{settings.suite}: {{max_recovered: {settings.max_recovered}}}}}"
            write("skiplists/suites.yaml", f"version: 1\nsuites: {suites}\n")

    @property
    def run_folder(self):
        return Path("test-results", self.world.suite)

    @property
    def gates(self):
        """The runs that gave a verdict, which a probe does not."""
        return [run for run in self.runs if not run.is_probe]

    def next_number(self):
        """For days, and for the names and the numbers of new things."""
        self._serial_number += 1
        return self._serial_number

    def new_run(self, scope):
        self.wait_a_day()
        day, now = self.next_number(), self.simulator.clock.now
        return Run(self.world, scope, self.settings, self.table, day, Memory(), now)

    def archive(self, run, folder, instead_of=None):
        run.folder = f"nights/{self.next_number()}"
        self.keep(folder, run.folder)
        self.runs = [*(other for other in self.runs if other is not instead_of), run]
