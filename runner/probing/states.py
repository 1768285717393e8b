"""What a probe found: the state of each test that it ran, or looked for in vain."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from runner.judge.entry_errors import steady_errors
from runner.model.behaviour import Behaviour, behaviour_of, has_passed
from runner.model.ids import ResultKey, TestId
from runner.model.messages import headline
from runner.model.records import NOT_RUN, Attempt, Outcome, Record, that_count
from runner.model.runs import Run
from runner.model.selector_index import index_of
from runner.model.selectors import Expect, glob
from runner.probing.jobs import ProbeScope, chosen_rules, files_to_search
from runner.pytorch.target import Target
from runner.table.model import Rule, Table


class State(str, Enum):
    FIXED = "fixed"
    FLAKY = "flaky"
    FAILING = "still failing"
    SKIPPED = "skipped upstream"
    GONE = "gone"
    UNTRIED = "not fully tried"
    UNKNOWN = "no result"


@dataclass(frozen=True)
class ProbeResult:
    test: ResultKey
    state: State
    detail: str
    rule: Rule | None
    should_fail: bool = False
    """A skip that fails cleanly, and so could be watched as a `fail`."""
    passed_alone_in: str = ""
    """The suite, for a skip that passed without the tests that come before it in its file."""

    @property
    def place(self) -> str:
        return self.rule.place if self.rule else "not listed"


_STATES = {
    Behaviour.PASSING: State.FIXED,
    Behaviour.FAILING: State.FAILING,
    Behaviour.FLAKY: State.FLAKY,
}


def state_of(attempts: Sequence[Attempt]) -> State:
    outcomes = {attempt.outcome for attempt in that_count(attempts)}
    if not outcomes:
        return State.UNKNOWN
    if outcomes <= NOT_RUN | {Outcome.EXPECTED_FAILURE}:
        return State.SKIPPED
    state = _STATES[behaviour_of(attempts)]
    is_sometimes_skipped = state is State.FIXED and not outcomes.isdisjoint(NOT_RUN)
    return State.UNTRIED if is_sometimes_skipped else state


def probe_results(
    runs: Sequence[Run], table: Table, target: Target, probe: ProbeScope
) -> list[ProbeResult]:
    """A result for each test that was probed, and for each rule or id that named none."""
    results: list[ProbeResult] = []
    asked = index_of(probe.ids)
    seen: set[Rule | str] = set()
    trouble: dict[str, Record] = {}  # The own record of each file that did not simply work.
    for run in runs:
        expectations = table.under(run.info.facts)
        for record in run.records:
            matches = expectations.for_variant(record.variant).index.matches(record.id)
            seen.update(matches, asked.matches(record.id))
            rule = next((rule for rule in matches if rule.expect is not Expect.PASS), None)
            if record.id.is_file and not record.is_uneventful:
                trouble[record.id] = record
            if not record.id.is_file or rule or (record.ran and record.id in trouble):
                results.append(_result_of(record, rule, run.info.suite))
    expectations = table.under(target.facts_for(probe.suites[0].name))
    if not (probe.only or probe.kernels):  # These options may have left a test out.
        for test in probe.ids:
            if test not in seen:
                rules = expectations.winners(test)
                results.append(_absent(test, rules[0] if rules else None, trouble))
    for rule in _looked_for_in_full(table, target, probe):
        if rule not in seen:
            results.append(_absent(TestId(rule.selector), rule, trouble))
    return sorted(results, key=lambda result: list(State).index(result.state))


def _looked_for_in_full(table: Table, target: Target, probe: ProbeScope) -> list[Rule]:
    """The rules for which the probe has searched every file and every test that could match."""
    if probe.ids or probe.keyword or probe.only or probe.kernels:
        return []
    rules: list[Rule] = []
    searched = set()
    for suite in probe.suites:
        rules += chosen_rules(table, target, suite, probe)
        searched.update(files_to_search(target, table, suite, probe))
    looked_at = set().union(*(tree.files for _, tree in target.trees(probe.suites)))
    left_out = looked_at - searched

    @functools.cache
    def is_whole(pattern: str) -> bool:
        is_in_a_tree = probe.has_every_tree or any(glob(pattern, file) for file in looked_at)
        return is_in_a_tree and not any(glob(pattern, file) for file in left_out)

    return [rule for rule in dict.fromkeys(rules) if is_whole(rule.selector.file)]


def _result_of(record: Record, rule: Rule | None, suite: str = "") -> ProbeResult:
    state, attempts = state_of(record.attempts), that_count(record.attempts)
    passes = sum(map(has_passed, attempts))
    is_skip = rule is not None and rule.expect is Expect.SKIP
    should_fail = is_skip and steady_errors(attempts) is not None
    is_whole_file = rule is not None and not rule.selector.name and not rule.selector.only
    is_alone = is_skip and state is State.FIXED and not is_whole_file
    details = [
        f"{passes}/{len(attempts)} passed" if passes else "",
        "tried alone" if is_alone else "",
        f"in {suite}" if suite not in ("", "default") else "",
        _last_cause(attempts),
    ]
    detail = "; ".join(filter(None, details))
    return ProbeResult(record.key, state, detail, rule, should_fail, suite if is_alone else "")


def _last_cause(attempts: Sequence[Attempt]) -> str:
    """What became of the last attempt that was no plain pass, if there is one."""
    for attempt in reversed(attempts):
        if attempt.outcome is Outcome.UNEXPECTED_SUCCESS:
            return "passes although PyTorch expects it to fail; list it as `expect: pass`"
        if attempt.outcome is not Outcome.PASSED:
            return headline(attempt.message) or attempt.outcome.value
    return ""


def _absent(test: TestId, rule: Rule | None, trouble: dict[str, Record]) -> ProbeResult:
    """A test that was not collected is gone, unless its file had no chance to collect it."""
    for file, record in trouble.items():
        if glob(test.file, file):
            result = _result_of(record, None)
            detail = f"its file: {result.detail or 'no result'}"
            return ProbeResult(ResultKey(test), result.state, detail, rule)
    return ProbeResult(ResultKey(test), State.GONE, "no such test is collected here", rule)
