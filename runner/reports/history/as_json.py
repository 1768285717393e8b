"""`history show --format json`."""

from collections.abc import Sequence

from runner.history.causes import count_tests
from runner.history.file_changes import Jump, Slowdown
from runner.history.overview import Overview, TrendGroup
from runner.history.past_of_test import PastOfTest
from runner.history.rates import NightTotals
from runner.model.nights import Night
from runner.support.text import iso_time

_Object = dict[str, object]


def one_test_as_json(pasts: Sequence[PastOfTest]) -> list[_Object]:
    rows = []
    for past in pasts:
        more = {"last_error": past.last_error or None, "set_aside": len(past.set_aside)}
        rows.append({**past.timeline.as_json(), **more})
    return rows


def overview_as_json(overview: Overview) -> _Object:
    document: _Object = {"version": 1}
    tests, causes, nights = {}, [], []
    for group in overview.groups:
        key = group.trend.value.replace(" ", "_")
        document[key] = [
            {**case.timeline.as_json(), "last_error": case.error} for case in group.cases
        ]
        tests[key] = group.tests
        causes += _causes(key, group)
    for totals in overview.totals.values():
        nights += [_totals(night) for night in totals]
    return document | {
        "tests": tests,
        "causes": causes,
        "jumps": [_jump(jump) for jump in overview.jumps],
        "slower": [_slowdown(slowdown) for slowdown in overview.slowdowns],
        "nights": nights,
    }


def _causes(key: str, group: TrendGroup) -> list[_Object]:
    causes: list[_Object] = []
    for cause in group.causes:
        tests, since = count_tests(cause.cases), iso_time(cause.cases[0].timeline.since.start)
        causes.append({"list": key, "cause": cause.label, "tests": tests, "since": since})
    return causes


def _jump(jump: Jump) -> _Object:
    tests = {"before": jump.before, "gone": jump.gone, "new": jump.new}
    return {"file": jump.file, **_when_and_where(jump.night), **tests}


def _slowdown(slowdown: Slowdown) -> _Object:
    times = {"usual": slowdown.usual, "seconds": slowdown.seconds}
    return {"file": slowdown.file, **_when_and_where(slowdown.night), **times}


def _totals(totals: NightTotals) -> _Object:
    return {
        **_when_and_where(totals.night),
        "build": str(totals.night.build),
        "ran": totals.ran,
        "passed": totals.passed,
        "failed": totals.failed,
        "expected_failures": totals.expected_failures,
        "lost": totals.lost,
        "listed": totals.listed,
        "pass_rate": totals.pass_rate,
        "partial": totals.is_partial,
    }


def _when_and_where(night: Night) -> _Object:
    info = night.info
    return {"suite": info.suite, "family": info.family_name, "time": iso_time(night.start)}
