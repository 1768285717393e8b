"""`expr`: the table's skips as a plain `-k`, for use with no plugin.

A plain `-k` can only look for substrings, in upper or lower case, in a test's name, class, file and
folders.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from runner.commands.options.single import EarlierRuns, Include
from runner.commands.options.target import TargetOptions
from runner.model.ids import TestId, file_name
from runner.model.selectors import Expect, Selector
from runner.support.console import note, say
from runner.support.errors import ExitStatus
from runner.support.stop import Stop
from runner.support.text import count, some
from runner.table.keywords import all_of, names_of
from runner.table.model import Expectations, Rule

EXAMPLE = "expr --fact platform=rocm --include test_nn"

_WORD = re.compile(r"[A-Za-z0-9_:+.\[\]-]+")
_KEYWORDS = ("and", "or", "not")
_WINDOWS_LIMIT, _LINUX_LIMIT = 8191, 131_071


@dataclass
class Expression:
    text: str = ""
    caveats: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Options(TargetOptions):
    run: EarlierRuns = ()
    include: Include = ()


def main(options: Options, stop: Stop) -> ExitStatus:
    runs = options.read_runs(options.run, probes=True)
    expectations = options.load_table(runs, on_sample=options.sample).under(options.facts_of(runs))
    tests = [record.id for run in runs for record in run.records]
    expression = plain_expression(expectations, list(map(file_name, options.include)), tests)
    for caveat in expression.caveats:
        note(caveat)
    say(expression.text)
    return ExitStatus.PASS


def plain_expression(
    expectations: Expectations, files: Sequence[str], tests: Sequence[TestId]
) -> Expression:
    """`files` narrows the table. Of the known `tests`, `-k` spares those that are not skipped."""
    result = Expression()
    rules = expectations.rules
    if files:
        wanted = {rule for file in files for rule in expectations.index.in_file(file)}
        rules = [rule for rule in rules if rule in wanted]
    skips = [rule for rule in rules if rule.expect is Expect.SKIP]
    names = {test: names_of(test) for test in tests if not test.is_file}
    hidden = {test: text for test, text in names.items() if expectations.skips(test)}
    spared = {test: text for test, text in names.items() if test not in hidden}
    by_operator = _hidden_by_operator(expectations, hidden)
    terms = []
    for rule in skips:
        selectors = rule.selectors_for(expectations.facts)
        if rule.selector.only:
            selectors = by_operator.get(rule, [])
            result.caveats.append(_operator_caveat(rule, len(selectors)))
        terms += [_term(rule, selector, hidden, spared, result.caveats) for selector in selectors]
    result.text = all_of([f"not {term}" for term in dict.fromkeys(terms) if term])
    result.caveats += _general_caveats(expectations, rules, result.text, has_tests=bool(names))
    return result


def _hidden_by_operator(
    expectations: Expectations, hidden: Iterable[TestId]
) -> dict[Rule, list[Selector]]:
    """A plain `-k` knows no operators, so the known tests of such a rule stand in for it."""
    found: dict[Rule, list[Selector]] = {}
    for test in hidden:
        found.setdefault(expectations.winners(test)[0], []).append(Selector.of(test))
    return found


def _operator_caveat(rule: Rule, known: int) -> str:
    effect = (
        f"the names of the {count(known, 'test')} in the given runs are used instead"
        if known
        else "this line is left out; give a run that has its tests with --run PATH"
    )
    return f"{rule.place}: -k cannot say '{rule.selector.only}', so {effect}"


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word not in _KEYWORDS]


def _term(
    rule: Rule,
    selector: Selector,
    hidden: dict[TestId, str],
    spared: dict[TestId, str],
    caveats: list[str],
) -> str:
    words = list(dict.fromkeys(word for part in selector.segments for word in _words(part)))
    if not words or (
        selector.file.endswith("/*") and not selector.name.strip("*") and not selector.cls
    ):
        caveats.append(f"{rule.place}: -k cannot say {selector}, so it is left out")
        return ""
    if selector.name and not all(_WORD.fullmatch(p) for p in selector.name.split("*") if p):
        caveats.append(f"{rule.place}: -k cannot spell {selector.name}, so parts of it are used")
    if not selector.name:
        caveats.append(f"{rule.place}: {selector} is still imported; exclude the file as well")
    guards, unguarded = _guards(selector, words, hidden, spared)
    if unguarded:
        caveats.append(f"{rule.place}: -k also hides {some(unguarded)}")
    parts = words + [f"not {guard}" for guard in guards]
    return parts[0] if len(parts) == 1 else f"({all_of(parts)})"


def _guards(
    selector: Selector, words: list[str], hidden: dict[TestId, str], spared: dict[TestId, str]
) -> tuple[list[str], list[str]]:
    """The words that keep other tests out of a term, and the tests that no word can keep out."""
    lowered = sorted((word.lower() for word in words), key=len, reverse=True)
    targets, neighbours = (_holding(lowered, group) for group in (hidden, spared))
    guards: list[str] = []
    unguarded: list[str] = []
    for test, text in neighbours.items():
        if not any(guard.lower() in text for guard in guards):
            guard = _guard(test, list(targets.values()), selector)
            (guards if guard else unguarded).append(guard or test)
    return guards, unguarded


def _holding(words: list[str], names: dict[TestId, str]) -> dict[TestId, str]:
    for word in words:
        names = {test: text for test, text in names.items() if word in text}
    return names


def _guard(neighbour: TestId, targets: list[str], selector: Selector) -> str:
    """A word that the neighbour has, and that no test which is to be skipped has or could have."""
    _, cls, name = neighbour.segments
    words = [*_words(name), *_words(cls), *_words(neighbour.file)]
    ours = [*targets, str(selector).lower()]
    return next((word for word in words if not any(word.lower() in text for text in ours)), "")


def _general_caveats(
    expectations: Expectations, rules: Sequence[Rule], text: str, *, has_tests: bool
) -> list[str]:
    caveats = list(expectations.remarks())
    if text and not has_tests:
        caveats.append(
            "-k matches substrings and ignores case, so it may hide more tests than the table "
            "names; to spare the other tests of an earlier run, give that run with --run PATH"
        )
    if running := sum(rule.expect is not Expect.SKIP for rule in rules):
        caveats.append(
            f"-k leaves in the tests of {count(running, 'line')} with expect: fail, flaky or pass"
        )
    everywhere = {rule for view in expectations.for_every_backend() for rule in view.rules}
    if by_backend := [
        r.place for r in everywhere.difference(expectations.rules) if r.expect is Expect.SKIP
    ]:
        caveats.append(
            f"skips for one backend are left out ({some(sorted(by_backend))}); to include them, "
            "give --fact backend=NAME"
        )
    if len(text) > _WINDOWS_LIMIT:
        where = "Linux allows in one argument" if len(text) > _LINUX_LIMIT else "cmd.exe allows"
        caveats.append(f"{len(text):,} characters are more than {where}; narrow it with --include")
    return caveats
