"""The stale entries whose test has certainly got a new name, as when a class is renamed."""

from collections import Counter
from collections.abc import Iterable, Sequence

from runner.judge.matching import unmatched
from runner.model.records import Run
from runner.model.selectors import Selector
from runner.pytorch.platforms import PLATFORMS, Platform, platform_named
from runner.table.model import Rule, Table


def sure_renames(runs: Sequence[Run], table: Table) -> dict[Rule, Selector]:
    """The new selector of each stale rule for which exactly one test can be meant."""
    by_file: dict[str, dict[Selector, Platform]] = {}
    for run in runs:
        platform = platform_named(run.info.facts.platform or "cpu")
        for record in run.records:
            by_file.setdefault(record.id.file, {})[Selector.of(record.id)] = platform
    found = {}
    for rule in unmatched(runs, table):
        old, tests = rule.selector, by_file.get(rule.selector.file, {})
        if old.cls and not old.has_wildcard:
            candidates = _candidates(rule, tests)
            if len(candidates) == 1 and _is_sure(rule, candidates[0], tests):
                found[rule] = _as_written(rule, candidates[0], tests[candidates[0]])
    uses = Counter([*(rule.selector for rule in table.rules), *found.values()])
    return {rule: new for rule, new in found.items() if uses[new] == 1}


def _candidates(rule: Rule, tests: dict[Selector, Platform]) -> list[Selector]:
    """The tests of the same name, and those that have gained the device's."""
    return [
        test
        for test, platform in tests.items()
        for name in [rule.selector.name.replace("{device}", platform.device)]
        if test.name in (name, f"{name}_{platform.device}")
    ]


def _is_sure(rule: Rule, new: Selector, tests: dict[Selector, Platform]) -> bool:
    old, platform = rule.selector.cls, tests[new]
    ours = platform.class_endings
    theirs = {end for other in PLATFORMS for end in other.class_endings}
    if not new.cls or old.endswith(tuple(theirs.difference(ours))):
        return False  # another device's test is absent here, not renamed
    stem = _without_ending(old, [*ours, "{DEVICE}"])
    is_gone = all(_without_ending(test.cls, ours) != stem for test in tests)
    # A class that is still there has only lost the test, unless it went to its generic twin.
    return is_gone or (new.cls.startswith(stem) and new.cls.endswith(tuple(ours)))


def _as_written(rule: Rule, new: Selector, platform: Platform) -> Selector:
    """With placeholders, if the rule has any."""
    if not rule.has_placeholder:
        return new
    stem = _without_ending(new.cls, platform.class_endings)
    name = rule.selector.name
    gained = "_{device}" if new.name != name.replace("{device}", platform.device) else ""
    return Selector(new.file, stem + "{DEVICE}" * (stem != new.cls), name + gained)


def _without_ending(cls: str, endings: Iterable[str]) -> str:
    return next((cls.removesuffix(end) for end in endings if cls.endswith(end)), cls)
