"""The packages that failing tests could not import. A first run is red mostly for those."""

import re
from dataclasses import dataclass, field

from runner.assessment.report import Report
from runner.judge.causes import cause_of
from runner.judge.verdict import Status
from runner.model.ids import TestId
from runner.support.text import count

_WORDINGS = (
    # A dotted name is a missing part of a package that is installed, which is another fault.
    # For a file that it runs itself, such as `doctests`, run_test.py prints no type.
    re.compile(r"(?:^|Error: )No module named '?(\w+)'?(?![\w.'])"),
    # PyTorch often catches that error, and raises one in its own words.
    re.compile(r"\bImportError: Please install (\w[\w-]*)"),
    re.compile(r"\b(?:Import|Runtime)Error:.*? (\w[\w-]*)(?: package)? is not installed\b"),
)


@dataclass
class MissingPackage:
    name: str
    """As the error has it, which may differ from its name on PyPI."""
    needed_by: set[TestId] = field(default_factory=set)

    @property
    def files(self) -> int:
        return len({test.file for test in self.needed_by})

    def __str__(self) -> str:
        unimported = sum(test.is_file for test in self.needed_by)
        tests = len(self.needed_by) - unimported
        parts = []
        if unimported:
            parts.append(f"{count(unimported, 'file')} cannot be imported")
        if tests:
            files = len({test.file for test in self.needed_by if not test.is_file})
            verb = "fails" if tests == 1 else "fail"
            parts.append(f"{count(tests, 'test')} in {count(files, 'file')} {verb}")
        return f"{self.name}: {', and '.join(parts)}"


def missing_packages(report: Report) -> list[MissingPackage]:
    """The package that the most files need comes first."""
    packages: dict[str, MissingPackage] = {}
    for group in report.of(Status.REGRESSION):
        for finding in group.findings:
            if name := _package_in(cause_of(finding.first)):
                package = packages.setdefault(name, MissingPackage(name))
                package.needed_by.add(finding.first.id)
    return sorted(packages.values(), key=lambda package: (-package.files, package.name))


def _package_in(cause: str) -> str:
    for wording in _WORDINGS:
        if match := wording.search(cause):
            return match[1]
    return ""
