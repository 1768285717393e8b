"""Version 1 of a run, as a run folder and the history hold it."""

import re
from typing import Any

import msgspec

from runner.model.codec import decoder
from runner.model.counts import Count
from runner.model.ids import NOT_FILES
from runner.model.problems import Problem, ProblemKind
from runner.model.records import Record, failed_before_tests
from runner.model.runs import RUN_VERSION, RunInfo
from runner.pytorch import environment

# Up to 0.2 a run's problems were sentences. Those about one file begin with its name.
_ABOUT_A_FILE = {
    ProblemKind.GIVEN_UP: r"(.+) was given up after ",
    ProblemKind.BACKENDS_LEFT: r"(.+) never got through all of its backends",
    ProblemKind.CUT_SHORT: r"(.+) was cut short, so ",
    ProblemKind.LOST_TESTS: r"(.+) ran [\d,]+ tests? in the baseline",
}
_HOW_TO_GO_ON = re.compile(r"[;,] (?:or |then )?(?:go on with )?--re(?:sume|run)$")
_RUN_INFO = decoder(RunInfo)


class _RunStamp(msgspec.Struct):
    """The key of a stored `RunInfo` that says how to read the others."""

    version: int | None = None
    """Releases before 0.4 did not write this key."""


def upgrade_header(fields: dict[str, Any]) -> dict[str, Any]:
    """The JSON of a `report.json` of version 1, as today's release writes it."""
    runs = [_upgrade_run(run) for run in fields.get("runs", ())]
    # A tolerated test was not handed on to later nights.
    vanished = [{**test, "is_excused": test["tolerated"]} for test in fields.get("vanished", ())]
    return {**fields, "version": RUN_VERSION, "runs": runs, "vanished": vanished}


def _upgrade_run(fields: dict[str, Any]) -> dict[str, Any]:
    # Release 0.1 kept what a run had lost against its baseline under `vanished`.
    problems = [*fields.get("problems", ()), *fields.get("vanished", ())]
    upgraded = [_problem_from(old) if isinstance(old, str) else old for old in problems]
    if isinstance(selection := fields.get("selection"), dict):
        # Up to 0.2 a run did not say which files of `--include` the whole suite lacks.
        fields = {**fields, "selection": {"on_request": selection.get("include", ()), **selection}}
    known = {file: _count_from(*old) for file, old in dict(fields.get("known", {})).items()}
    changed = msgspec.to_builtins({"version": 1, "problems": upgraded, "known": known})
    return {**fields, **changed}


def _count_from(tests: int, on_request: bool = False) -> Count:
    return Count(tests, on_request=on_request)


def upgrade_records(records: list[Record], info: RunInfo) -> list[Record]:
    """Release 0.1, which stored no start, did not say whether a file failed before its tests."""
    if info.started:
        return records
    upgraded = []
    for record in records:
        if record.id.is_file and not (info.has_tests(record.id) or record.id in NOT_FILES):
            record = msgspec.structs.replace(record, attempts=failed_before_tests(record.attempts))
        upgraded.append(record)
    return upgraded


def environment_changes(stored: RunInfo, now: dict[str, str]) -> list[str]:
    """How the variables differ from those of a stored run, as far as its release recorded them."""
    if stored.started:
        return environment.differences(stored.environment, now, with_paths=False)
    # Release 0.1 recorded fewer variables, and did not set the fixed ones.
    known = environment.replayable(now)
    for name in environment.FIXED.keys() - stored.environment.keys():
        known.pop(name, None)
    return environment.differences(stored.environment, known)


def read_run_info(text: str) -> RunInfo:
    """Decode a `RunInfo` that any release has written."""
    if msgspec.json.decode(text, type=_RunStamp).version is not None:
        return _RUN_INFO.decode(text)
    return _RUN_INFO.decode(msgspec.json.encode(_upgrade_run(msgspec.json.decode(text))))


def _problem_from(sentence: str) -> Problem:
    what = _HOW_TO_GO_ON.sub("", sentence)
    for kind, pattern in _ABOUT_A_FILE.items():
        if match := re.match(pattern, sentence):
            return Problem(kind, match[1], what)
    return Problem(ProblemKind.UNFINISHED, "", what)
