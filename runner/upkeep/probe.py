"""`probe`: running what the table lists, several times, and classing each test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from runner.errors import UserError
from runner.execution.job import Job
from runner.plan import Piece, digest
from runner.plugin.orders import Scope
from runner.plugin.selectors import Expect, Index, Selector, file_of, glob
from runner.pytorch.suites import Suite
from runner.pytorch.target import Target
from runner.results.outcomes import headline
from runner.results.records import (
    CLEAN_FAILURES,
    FAILURES,
    NOT_RUN,
    Attempt,
    Kind,
    Outcome,
    Record,
    Run,
    Selection,
    display_name,
)
from runner.table.model import Rule, Table
from runner.upkeep.add import stable_error

DEFAULT_REPEAT = 3


class State(str, Enum):
    FIXED = "fixed"
    FLAKY = "flaky"
    FAILING = "still failing"
    SKIPPED = "skipped upstream"
    GONE = "gone"
    UNTRIED = "not fully tried"
    UNKNOWN = "no result"


@dataclass(frozen=True)
class Answer:
    test: str
    state: State
    detail: str
    rule: Rule | None
    should_fail: bool = False
    """A skip that fails cleanly, and so could be watched as a `fail`."""


@dataclass(frozen=True)
class Focus:
    """What a probe is narrowed to."""

    entries: Sequence[str] = ()
    ids: Sequence[str] = ()
    include: Sequence[str] = ()
    keyword: str = ""
    repeat: int = DEFAULT_REPEAT


def state_of(attempts: Sequence[Attempt]) -> State:
    outcomes = {attempt.outcome for attempt in attempts}
    if not outcomes:
        return State.UNKNOWN
    if outcomes == {Outcome.PASSED}:
        return State.FIXED
    if outcomes <= NOT_RUN | {Outcome.EXPECTED_FAILURE}:
        return State.SKIPPED
    return State.FLAKY if Outcome.PASSED in outcomes else State.FAILING


def steady_error(attempts: Sequence[Attempt]) -> str | None:
    """If every attempt is the same clean failure: the `error` for it, which may be empty."""
    if not attempts or any(attempt.outcome not in CLEAN_FAILURES for attempt in attempts):
        return None
    error = stable_error(attempts[-1].message)
    return error if all(error in attempt.message for attempt in attempts) else None


def chosen_rules(table: Table, target: Target, suite: Suite, entries: Sequence[str]) -> list[Rule]:
    """The rules that switch something off here, under any backend."""
    views = table.under(target.facts.updated({"suite": suite.name})).for_every_backend()
    rules = dict.fromkeys(r for view in views for r in view.rules if r.expect is not Expect.PASS)
    return [rule for rule in rules if not entries or any(_is_at(rule, place) for place in entries)]


def require_entries(table: Table, entries: Sequence[str]) -> None:
    for place in entries:
        if not any(_is_at(rule, place) for rule in table.rules):
            raise UserError(f"--entry {place}: no entry or test is there; give FILE:LINE, or FILE")


def _is_at(rule: Rule, place: str) -> bool:
    entry = rule.entry
    places = (rule.place, f"{entry.file}:{entry.line}", entry.file)
    return any(f"/{ours}".endswith(f"/{place.removeprefix('./')}") for ours in places)


def probe_jobs(
    target: Target, suites: Sequence[Suite], table: Table, focus: Focus, *, every_suite: bool
) -> Iterator[Job]:
    """A job for each suite with something to probe.

    Unless `every_suite`, a selector is tried in only the first suite that has its file.
    """
    taken: set[tuple[Selector, str]] = set()
    for suite in suites:
        facts = target.facts.updated({"suite": suite.name})
        rules = chosen_rules(table, target, suite, focus.entries)
        wanted = {selector: rule for rule in rules for selector in rule.spelt_for(facts)}
        index: Index[Selector] = Index()
        for selector in map(Selector.of, focus.ids) if focus.ids else wanted:
            index.add(selector, Expect.SKIP, selector)
        files, selectors = [], set()
        for file in focus.include or target.checkout.files:
            for selector in index.in_file(file):
                rule = wanted.get(selector)
                names_suite = bool(rule and suite.name in rule.entry.condition.values("suite"))
                is_due = every_suite or names_suite or (selector, file) not in taken
                belongs = (
                    suite.phase_for(file) if every_suite or names_suite else _is_home(suite, file)
                )
                if is_due and belongs:
                    taken.add((selector, file))
                    files.append(file)
                    selectors.add(str(selector))
        if files:
            scope = Scope(focus.keyword, sorted(selectors))
            yield repeating_job(target, suite, sorted(set(files)), scope, focus)


def _is_home(suite: Suite, file: str) -> bool:
    return bool(suite.files_in([file])) or (suite.name == "default" and bool(suite.phase_for(file)))


def repeating_job(
    target: Target, suite: Suite, files: Sequence[str], scope: Scope, focus: Focus
) -> Job:
    whole_files = [text for text in scope.selectors or () if "::" not in text]

    def again(record: Record) -> bool:
        is_of_interest = not record.is_file or any(glob(p, record.id) for p in whole_files)
        is_of_interest |= any(attempt.outcome in FAILURES for attempt in record.attempts)
        return is_of_interest and record.ran and len(record.attempts) < focus.repeat

    selection = Selection(
        keyword=focus.keyword,
        include=tuple(focus.include),
        narrowed=bool(focus.ids or scope.decorated),
        files=digest([files, scope]),
        selectors=tuple(scope.selectors or ()),
    )
    pieces = [Piece(file) for file in files]
    return Job(Kind.PROBE, target, suite, pieces, again=again, scope=scope, selection=selection)


def answers(
    runs: Sequence[Run],
    table: Table,
    target: Target,
    suites: Sequence[Suite],
    focus: Focus,
    *,
    every_suite: bool,
) -> list[Answer]:
    """An answer for each test that was probed, and for each rule or id that named none."""
    found: list[Answer] = []
    asked: Index[str] = Index()
    for test in focus.ids:
        asked.add(Selector.of(test), Expect.SKIP, test)
    seen: set[Rule | str] = set()
    trouble: dict[str, Record] = {}
    for run in runs:
        expectations = table.under(run.info.facts)
        for record in run.records:
            matches = expectations.for_variant(record.variant).index.matches(record.id)
            seen.update(matches, asked.matches(record.id))
            rule = next((rule for rule in matches if rule.expect is not Expect.PASS), None)
            if record.is_file and not record.is_uneventful:
                trouble[record.id] = record
            if not record.is_file or rule or (record.ran and record.id in trouble):
                found.append(_answer(record, rule))
    for test in (test for test in focus.ids if test not in seen):
        listed = table.under(target.facts.updated({"suite": suites[0].name})).winners(test)
        found.append(_absent(test, listed[0] if listed else None, trouble))
    for suite in () if focus.ids or focus.keyword else suites:
        for rule in chosen_rules(table, target, suite, focus.entries):
            files = [file for file in target.checkout.files if glob(rule.selector.file, file)]
            left_out = [
                f
                for f in files
                if (focus.include and f not in focus.include)
                or (every_suite and not suite.phase_for(f))
            ]
            if rule not in seen and not left_out:
                seen.add(rule)
                found.append(_absent(str(rule.selector), rule, trouble))
    return found


def _answer(record: Record, rule: Rule | None) -> Answer:
    state, attempts = state_of(record.attempts), record.attempts
    passes = sum(attempt.outcome is Outcome.PASSED for attempt in attempts)
    others = [attempt for attempt in attempts if attempt.outcome is not Outcome.PASSED]
    cause = (headline(others[-1].message) or others[-1].outcome.value) if others else ""
    if others and others[-1].outcome is Outcome.UNEXPECTED_SUCCESS:
        cause = "passes although PyTorch expects it to fail; list it as `expect: pass`"
    detail = f"{passes}/{len(attempts)} passed" if passes else ""
    name = display_name(record.id, record.variant)
    is_skip = rule is not None and rule.expect is Expect.SKIP
    should_fail = is_skip and steady_error(attempts) is not None
    return Answer(name, state, "; ".join(filter(None, (detail, cause))), rule, should_fail)


def _absent(test: str, rule: Rule | None, trouble: dict[str, Record]) -> Answer:
    """A test that was not collected is gone, unless its file had no chance to collect it."""
    for file, record in trouble.items():
        if glob(file_of(test), file):
            answer = _answer(record, None)
            return Answer(test, answer.state, f"its file: {answer.detail or 'no result'}", rule)
    return Answer(test, State.GONE, "no such test is collected here", rule)
