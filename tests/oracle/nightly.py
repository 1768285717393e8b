"""A team with two machines and a nightly job, which types only what torchgate suggests."""

import re
import shlex
from pathlib import Path

from tests.oracle.mornings import Morning
from tests.oracle.truth.runs import Diary
from tests.oracle.workplace import remove
from tests.oracle.world import Deed, Family, Fault, File, Test, World

INTEL, ARM = BOTH = "x86_64", "aarch64"
FILES = {
    "test_math.py": ("add", "gemm", "fft", "reduce", "scan", "sort", "conv", "conv3d"),
    "test_io.py": ("load", "save", "mmap"),
}
HISTORY = ("--history", "history.db")


class Nightly:
    def __init__(self, workplace):
        self.workplace = workplace
        self.release = "2.12"
        self.lost_files = {INTEL: (), ARM: ()}
        self.screen = ""
        """The output that the team looks at for its next step."""
        self._deeds = {}
        self._releases = []
        """That of each night so far."""
        self._marks = {}

    def from_now_on(self, tests, deed, error="numbers", on=BOTH):
        for test in tests.split():
            for machine in on:
                self._deeds[test, machine] = {"deed": deed, "error": error}

    def night(self, verdict, findings=(), *, label="", keyword=""):
        """Play one night, and check the morning against the verdict and findings that are due."""
        self.workplace.wait_a_day()
        self._releases.append(self.release)
        remove("artifacts")
        for machine in BOTH:
            diary = self.go_to(machine)
            options = ["--out", f"artifacts/{machine}", "--jobs", 1, *HISTORY]
            options += ["--label", label] if label else []
            options += ["-k", keyword] if keyword else []
            self.workplace.torchgate("run", "default", *options)
            self._note_marks(machine, diary, keyword)
        outputs = ["--out", "merged", "--html", "report.html"]
        report = self.workplace.torchgate("report", "artifacts", *HISTORY, *outputs)
        self.workplace.torchgate("history", "add", "merged")
        overview = self.workplace.torchgate("history", "show", "--html", "history.html")
        self.screen = report.out

        morning = Morning(report.out, overview.out)
        assert morning.verdict.partition(":")[0] == verdict
        assert morning.findings == dict(findings)
        morning.check(self._marks, self._releases.count(self.release))
        return morning

    def quiet_nights(self, number):
        for _ in range(number):
            morning = self.night("PASS")
        return morning

    def go_to(self, machine):
        """Commands now run on this machine. The diary will have what its tests really did."""
        files = []
        for file, names in FILES.items():
            tests = []
            for number, name in enumerate(names):
                behaviour = self._deeds.get((name, machine), {"deed": Deed.PASSES})
                tests.append(Test(number, "TestIt", f"test_{name}", **behaviour))
            fault = Fault.EXITS_AT_IMPORT if file in self.lost_files[machine] else Fault.NONE
            files.append(File(file, tuple(tests), fault=fault))
        family = Family("cpu", machine, self.release, "3.11")
        self.workplace.install(World("default", tuple(files), family, len(self._releases)))
        self.workplace.simulator.prepare(diary := Diary())
        return diary

    def type(self, command):
        done = self.workplace.torchgate(*shlex.split(command)[1:])
        assert done.status == 0
        return done.out

    def paste(self, label, *more):
        """Type the command that follows `label` on the screen."""
        [command] = set(re.findall(rf"{re.escape(label)}.*? (torchgate .*)", self.screen))
        return self.type(" ".join([command, *more]))

    def drop_the_old_release(self):
        """The edits by hand that the notes on the screen ask for."""
        [places] = re.findall(r"only torch \S+ needs \d+ entr\w+ \((.*?)\)", self.screen)
        table = Path("skiplists/cpu-failures.yaml")
        lines = table.read_text().splitlines(keepends=True)
        for number in sorted(map(int, re.findall(r":(\d+)", places)), reverse=True):
            del lines[number - 1]
            while lines[number - 1 :] and lines[number - 1].startswith("    "):
                del lines[number - 1]
        table.write_text("".join(lines))
        for path in re.findall(r"if that family is retired, delete (\S+)", self.screen):
            Path(path).unlink()

    def table(self):
        """What the table expects of each test on each machine, on today's release."""
        expectations = {}
        for machine in BOTH:
            self.go_to(machine)
            world = self.workplace.simulator.world
            for key, test in world.cases.items():
                if expect := self.workplace.table.listing(
                    "default", world.family, key, test
                ).expect:
                    expectations[test.name.removeprefix("test_"), machine] = expect
        return expectations

    def _note_marks(self, machine, diary, keyword):
        for file, names in FILES.items():
            for name in names:
                attempts = diary.attempts.get((f"{file}::TestIt::test_{name}", ""), [])
                mark = _mark_of(attempts) if keyword in name else "-"
                self._marks[name, machine] = self._marks.get((name, machine), "") + mark


def _mark_of(attempts):
    if not attempts:
        return "."
    if all(attempt.has_passed for attempt in attempts):
        return "P"
    if any(attempt.has_passed for attempt in attempts):
        return "R"
    return "C" if attempts[-1].has_died else "F"


def each(tests, status, on=BOTH):
    """The same status, or expectation, for each of some tests on each of some machines."""
    return {(test, machine): status for test in tests.split() for machine in on}
