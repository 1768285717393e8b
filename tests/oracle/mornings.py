"""What a team reads in the morning, and the checks that all of it tells one true story."""

import base64
import gzip
import itertools
import json
import re
from collections import Counter
from pathlib import Path

FINDINGS = {
    "regression": "Regressions",
    "xpass": "XPASS",
    "recovered": "Recovered in a new process",
}
STATES = {
    "broke": "failing",
    "newly failing": "failing",
    "always failing": "failing",
    "flaky": "flaky",
    "fixed": "passing",
    "passing": "passing",
    "lost": "not run",
    "not run": "not run",
}
_SUMMARY = r"(?:failing|passing|flaky|not run) since .*"


class Morning:
    """The terminal's two summaries, and the data that is embedded in the two pages."""

    def __init__(self, report, overview, folder=Path()):
        self.report, self.overview = report, overview
        self.verdict = report.strip().splitlines()[-1]
        self._report_page = _data_of(folder / "report.html")
        self._history_page = _data_of(folder / "history.html")
        self.results = {}
        """The report's row for each test and machine."""
        for row in _rows_of(self._report_page, "test", "source", "state"):
            machine = self._report_page["runs"][row["source"]["run"]]["family"]
            self.results[_short(row["test"]), machine] = row["state"]
        self.records = {}
        """The history's row for each test and machine, on the release that is in use."""
        for row in _rows_of(self._history_page, "test", "record"):
            series = self._history_page["series"][row["record"]["series"]]
            if series["is_current"]:
                self.records[_short(row["test"]), series["family"]] = row["record"]

    @property
    def findings(self):
        statuses = {place: state["status"] for place, state in self.results.items()}
        return {place: status for place, status in statuses.items() if status in FINDINGS}

    def under(self, trend):
        """The tests that the history lists under one heading."""
        return {test for (test, _), record in self.records.items() if record["trend"] == trend}

    def check(self, marks, nights_on_release):
        """`marks` has what each test really did on each machine, with a letter for each night."""
        self._check_the_report()
        self._check_the_overview()
        self._check_the_dates()
        assert self.records.keys() == marks.keys()
        for place, record in self.records.items():
            assert re.sub("[LV]", ".", record["marks"]) == marks[place], place
            assert STATES[record["trend"]] == _state(marks[place][-nights_on_release:]), place

    def _check_the_report(self):
        assert self._report_page["heading"].startswith(self.verdict)
        numbers = Counter(self.findings.values())
        for status, heading in FINDINGS.items():
            in_terminal = re.search(rf"^{heading} \((\d+)", self.report, re.MULTILINE)
            assert (int(in_terminal[1]) if in_terminal else 0) == numbers[status], heading
        commands = [state["command"] for state in self.results.values()]
        for steps in self._report_page["steps"].values():
            commands += [command for _, command in steps]
        for command in commands:
            assert command in self.report

    def _check_the_overview(self):
        for trend, words in self._history_page["trends"].items():
            if words["heading"]:
                in_terminal = re.search(
                    rf"^{words['heading']} \((\d+)", self.overview, re.MULTILINE
                )
                assert (int(in_terminal[1]) if in_terminal else 0) == len(self.under(trend)), trend
        for series in self._history_page["series"]:
            assert f"{series['standing']['fraction']} pass" in self.overview

    def _check_the_dates(self):
        for place in self.findings:
            assert self.records[place]["since"].startswith(self.results[place]["since"]), place
        summaries = {record["summary"] for record in self.records.values()}
        for summary in re.findall(_SUMMARY, self.report + self.overview):
            assert summary in summaries


def _state(marks):
    """As docs/history.md defines it."""
    marks = marks.rstrip("-")
    if marks[-1] == ".":
        return "not run"
    of_late = re.sub(r"[-.]", "", marks)[-10:]
    if re.search(r"R|[FC]P+[FC]", of_late):
        return "flaky"
    return "passing" if of_late[-1] == "P" else "failing"


def _short(test):
    return test.rpartition("::test_")[2]


def _data_of(page):
    [packed] = re.findall(r'<script id="packed"[^>]*>(.*?)</script>', page.read_text())
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def _rows_of(data, *names):
    columns = []
    for name in names:
        column = data["columns"][name]
        columns.append([column["values"][code] for code in itertools.accumulate(column["steps"])])
    return [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]
