"""Reading what earlier releases stored in another shape than today's records have."""

import re
from typing import Any

import msgspec

from runner.model.codec import decoder
from runner.model.problems import Problem, ProblemKind
from runner.model.runs import RunInfo

# Up to 0.2 a run's problems were sentences. Those about one file begin with its name.
_ABOUT_A_FILE = {
    ProblemKind.GIVEN_UP: r"(.+) was given up after ",
    ProblemKind.BACKENDS_LEFT: r"(.+) never got through all of its backends",
    ProblemKind.CUT_SHORT: r"(.+) was cut short, so ",
    ProblemKind.LOST_TESTS: r"(.+) ran [\d,]+ tests? in the baseline",
}
_HOW_TO_GO_ON = re.compile(r"[;,] (?:or |then )?(?:go on with )?--re(?:sume|run)$")
_RUN_INFO = decoder(RunInfo)


def upgrade_run(fields: dict[str, Any]) -> dict[str, Any]:
    """The JSON of a `RunInfo` from any release, as today's release writes it."""
    # Release 0.1 kept what a run had lost against its baseline under `vanished`.
    problems = [*fields.get("problems", ()), *fields.get("vanished", ())]
    upgraded = [_problem_from(each) if isinstance(each, str) else each for each in problems]
    if isinstance(selection := fields.get("selection"), dict):
        # Up to 0.2 a run did not say which files of `--include` the whole suite lacks.
        fields = {**fields, "selection": {"on_request": selection.get("include", ()), **selection}}
    return {**fields, "problems": msgspec.to_builtins(upgraded)}


def read_run_info(text: str) -> RunInfo:
    """Decode a `RunInfo` that any release has written."""
    if '"on_request":' in text:  # Release 0.3 was the first to write this key.
        return _RUN_INFO.decode(text)
    return _RUN_INFO.decode(msgspec.json.encode(upgrade_run(msgspec.json.decode(text))))


def _problem_from(sentence: str) -> Problem:
    what = _HOW_TO_GO_ON.sub("", sentence)
    for kind, pattern in _ABOUT_A_FILE.items():
        if found := re.match(pattern, sentence):
            return Problem(kind, found[1], what)
    return Problem(ProblemKind.UNFINISHED, "", what)
