"""In words: which entry of the table applies to a test, and why the others do not."""

from collections.abc import Iterator

from runner.model.facts import Facts
from runner.model.ids import TestId
from runner.model.selectors import Expect, Selector, glob
from runner.pytorch.platforms import platform_named
from runner.support.errors import UserError
from runner.support.text import some
from runner.table.loader import parse_selector
from runner.table.model import Rule, Table, any_device

_MEANINGS = {
    None: "it runs, and must pass",
    Expect.SKIP: "it is deselected",
    Expect.FAIL: "it runs, and must fail without a crash or hang",
    Expect.FLAKY: "it runs, and may pass or fail; it may crash or hang only if `error` says so",
    Expect.PASS: "it runs, and must pass even if PyTorch expects it to fail",
}


def explanation(test: TestId, table: Table, facts: Facts) -> Iterator[str]:
    """The test and what is expected of it, then a paragraph for each line that names it."""
    expectations = table.under(facts)
    matches = expectations.index.matches(test)
    winners = expectations.winners(test)
    expect = winners[0].expect if winners else None
    yield test
    if test.op or test.dtype:
        named = (("op", test.op), ("dtype", test.dtype))
        yield "  " + ", ".join(f"{key}: {value}" for key, value in named if value)
    yield f"  facts: {facts}"
    yield f"  {expect.value if expect else 'no entry applies'}: {_MEANINGS[expect]}"
    for rule in dict.fromkeys([*matches, *table.on_any_machine.matches(test)]):
        if rule in winners:
            verdict = "applies"
        elif rule in matches:
            verdict = f"loses to {winners[0].place}, {_why_it_wins(winners[0], rule, test, facts)}"
        elif rule.entry.condition.holds(facts):
            device = platform_named(facts.platform or "not known; give --fact platform=NAME").device
            verdict = f"does not apply: the device is {device}"
        else:
            verdict = f"does not apply: {rule.entry.condition.obstacle(facts)}"
        yield ""
        yield f"{rule.place}: {verdict}"
        yield from _described(rule)
    if not test.knows_operator and (open_rules := expectations.index.matches_by_name(test)):
        places = list(dict.fromkeys(rule.place for rule in open_rules))
        yield ""
        yield (
            f"The test's operator and dtype are unknown, so it may also come under {some(places)}; "
            "give a run that has the test with --run PATH"
        )


def ids_like(table: Table, text: str) -> list[TestId]:
    """`text` as an id. A missing class or file is taken from each selector that fits `text`."""
    is_id = "::" in text or text.endswith(".py")
    try:
        wanted = parse_selector(text) if is_id else Selector("", "", text)
    except ValueError as error:
        raise UserError(str(error)) from None
    if wanted.cls:
        return [TestId(wanted)]
    fitting = []
    for rule in table.rules:
        listed = rule.selector
        file = wanted.file or listed.file
        names_it = listed.name.strip("*") and glob(any_device(listed.name), wanted.name)
        if names_it and glob(listed.file, file):
            fitting.append(Selector(file, listed.cls, wanted.name))
    if not (fitting or is_id):
        raise UserError(f"no entry names '{text}'; give its whole id, or a run with --run")
    return list(dict.fromkeys(map(TestId, fitting or [wanted])))


def _why_it_wins(winner: Rule, loser: Rule, test: TestId, facts: Facts) -> str:
    if loser.selector.only and not winner.selector.only:
        return "which goes by name, and not by operator or dtype"
    if not winner.selector.name:
        if loser.selector.name:
            return "which skips the whole file"
        return "a stronger entry for the file"
    depth = _depth(winner, test, facts)
    if depth > _depth(loser, test, facts):
        return "which names the test" if depth == 2 else "which names its class"
    if all(winner.selector.only) and not all(loser.selector.only):
        return "which has both ops and dtypes"
    if loser.selector.has_wildcard and not winner.selector.has_wildcard:
        return "which has no wildcard"
    return f"since {winner.expect.value} comes before {loser.expect.value}"


def _depth(rule: Rule, test: TestId, facts: Facts) -> int:
    """How precisely a rule names the test, as in `Selector.depth`."""
    return max(selector.depth(test.cls, test.name) or 0 for selector in rule.selectors_for(facts))


def _described(rule: Rule) -> Iterator[str]:
    fields = rule.entry.fields
    yield f"  {fields.expect.value} {rule.selector}, {rule.entry.condition}"
    details = {"reason": fields.reason, "error": " or ".join(fields.errors), "issue": fields.issue}
    details |= {"owner": fields.owner, "added": fields.added}
    yield from (f"  {key}: {value}" for key, value in details.items() if value)
