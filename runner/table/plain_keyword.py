"""The table's skips as a `-k` for plain pytest, where no plugin helps to match them exactly.

A plain `-k` can only look for substrings, in upper or lower case, in a test's name, class, file and
folders. So a skip becomes a term that asks for all words of its selector. That term may match other
tests too, its *neighbours*. For each known neighbour it gets a *guard*: a word that only the
neighbour has, as in `(test_nn.py and test_add and not test_add_half)`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from runner.model.ids import TestId
from runner.model.selectors import Expect, Selector
from runner.support.text import count, some
from runner.table.keywords import all_of, names_of
from runner.table.model import Expectations, Rule

_WORD = re.compile(r"[A-Za-z0-9_:+.\[\]-]+")
_KEYWORDS = ("and", "or", "not")
_WINDOWS_LIMIT, _LINUX_LIMIT = 8191, 131_071


@dataclass(frozen=True)
class Expression:
    text: str
    caveats: list[str]
    """Each way in which the expression does not do what the table says."""


def plain_expression(
    expectations: Expectations, files: Sequence[str], tests: Sequence[TestId]
) -> Expression:
    """`files` narrows the table. Of the known `tests`, `-k` spares those that are not skipped."""
    rules = expectations.rules
    if files:
        wanted: set[Rule] = set()
        for file in files:
            wanted.update(expectations.index.in_file(file))
        rules = [rule for rule in rules if rule in wanted]
    tests = [test for test in tests if not test.is_file]
    writer = _TermWriter(expectations, tests)
    terms = []
    for rule in rules:
        if rule.expect is Expect.SKIP:
            terms += writer.terms_for(rule)
    text = all_of([f"not {term}" for term in dict.fromkeys(terms) if term])
    general = _general_caveats(expectations, rules, text, has_tests=bool(tests))
    return Expression(text, writer.caveats + general)


class _TermWriter:
    """Writes the terms that match skipped tests, and notes where they fall short."""

    def __init__(self, expectations: Expectations, tests: Sequence[TestId]) -> None:
        self.caveats: list[str] = []
        self._facts = expectations.facts
        # The known tests, each with the text in which `-k` searches.
        self._skipped: dict[TestId, str] = {}
        self._spared: dict[TestId, str] = {}
        for test in tests:
            group = self._skipped if expectations.skips(test) else self._spared
            group[test] = names_of(test)
        self._skipped_by: dict[Rule, list[TestId]] = {}
        for test in self._skipped:
            self._skipped_by.setdefault(expectations.winners(test)[0], []).append(test)

    def terms_for(self, rule: Rule) -> list[str]:
        if not rule.selector.only:
            return [self._term(rule, selector) for selector in rule.selectors_for(self._facts)]
        # A plain `-k` knows no operators, so the rule's known tests stand in for it.
        known = self._skipped_by.get(rule, [])
        if known:
            effect = (
                f"the names of the {count(len(known), 'test')} in the given runs are used instead"
            )
        else:
            effect = "this line is left out; give a run that has its tests with --run PATH"
        self._note(rule, f"-k cannot say '{rule.selector.only}', so {effect}")
        return [self._term(rule, Selector.of(test)) for test in known]

    def _term(self, rule: Rule, selector: Selector) -> str:
        """Empty if `-k` cannot say it."""
        words = list(dict.fromkeys(_words(" ".join(selector.segments))))
        names_no_test = not selector.cls and not selector.name.strip("*")
        if not words or (selector.file.endswith("/*") and names_no_test):
            self._note(rule, f"-k cannot say {selector}, so it is left out")
            return ""
        if not all(_WORD.fullmatch(piece) for piece in selector.name.split("*") if piece):
            self._note(rule, f"-k cannot spell {selector.name}, so parts of it are used")
        if not selector.name:
            self._note(rule, f"{selector} is still imported; exclude the file as well")
        parts = words + [f"not {guard}" for guard in self._guards(rule, selector, words)]
        return parts[0] if len(parts) == 1 else f"({all_of(parts)})"

    def _guards(self, rule: Rule, selector: Selector, words: list[str]) -> list[str]:
        # A guard must be no part of a test that is to be skipped, known or not.
        to_be_skipped = [*_with_all(words, self._skipped).values(), str(selector).lower()]
        guards: list[str] = []
        unguarded: list[str] = []
        for neighbour, text in _with_all(words, self._spared).items():
            if any(guard.lower() in text for guard in guards):
                continue
            if guard := _word_only_of(neighbour, to_be_skipped):
                guards.append(guard)
            else:
                unguarded.append(neighbour)
        if unguarded:
            self._note(rule, f"-k also hides {some(unguarded)}")
        return guards

    def _note(self, rule: Rule, caveat: str) -> None:
        self.caveats.append(f"{rule.place}: {caveat}")


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word not in _KEYWORDS]


def _with_all(words: list[str], texts: dict[TestId, str]) -> dict[TestId, str]:
    """The tests whose text has all the words. The longest word goes first, as it leaves fewest."""
    for word in sorted(map(str.lower, words), key=len, reverse=True):
        texts = {test: text for test, text in texts.items() if word in text}
    return texts


def _word_only_of(test: TestId, others: list[str]) -> str:
    """A word of the test that none of these texts has, if there is one."""
    for word in _words(f"{test.name} {test.cls} {test.file}"):
        if not any(word.lower() in text for text in others):
            return word
    return ""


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
    of_any_backend = set().union(*(view.rules for view in expectations.for_every_backend()))
    only_of_some = of_any_backend.difference(expectations.rules)
    if by_backend := [rule.place for rule in only_of_some if rule.expect is Expect.SKIP]:
        caveats.append(
            f"skips for one backend are left out ({some(sorted(by_backend))}); to include them, "
            "give --fact backend=NAME"
        )
    if len(text) > _WINDOWS_LIMIT:
        where = "Linux allows in one argument" if len(text) > _LINUX_LIMIT else "cmd.exe allows"
        caveats.append(f"{len(text):,} characters are more than {where}; narrow it with --include")
    return caveats
