"""What is wrong with a table on its own, whichever tests exist."""

import functools
from collections.abc import Callable, Iterator

from runner.judge.fingerprint import is_only_a_type
from runner.model.facts import OwnFacts
from runner.model.selectors import Expect, Selector
from runner.support.document import Diagnostic
from runner.table.conditions import Condition
from runner.table.model import Rule, Table


def contradictions(table: Table, own: OwnFacts) -> Iterator[Diagnostic]:
    """Conditions that can never hold, and tests that are listed twice."""
    can_hold = functools.cache(lambda condition: condition.can_hold(own))
    for entry in table.entries:
        if not can_hold(entry.condition):
            message = f"this entry can never apply ({entry.condition}); correct or delete it"
            yield Diagnostic(entry.file, entry.line, message)

    # For each selector: the first line with each distinct effect.
    earlier_lines: dict[Selector, dict[object, Rule]] = {}
    for rule in table.rules:
        earlier = earlier_lines.setdefault(rule.selector, {})
        for other in earlier.values():
            if message := _clash(rule, other, can_hold):
                yield rule.diagnostic(message)
                break
        effect = (rule.entry.condition, rule.expect, rule.entry.fields.errors)
        earlier.setdefault(effect, rule)


def vague_errors(table: Table) -> Iterator[Diagnostic]:
    """Each `error` that is only an exception's type."""
    for entry in table.entries:
        for error in filter(is_only_a_type, entry.fields.errors):
            message = (
                f"'error: {error}' is only a type, so it excuses nearly any failure; add words "
                "from the message, with {n} for each number"
            )
            yield Diagnostic(entry.file, entry.line, message)


def _clash(rule: Rule, other: Rule, can_hold: Callable[[Condition], bool]) -> str:
    """What is wrong with having both of two lines with the same selector, if anything."""
    has_same_condition = rule.entry.condition == other.entry.condition
    if rule.expect is other.expect:
        is_duplicate = has_same_condition and rule.entry.fields.errors == other.entry.fields.errors
        return f"duplicate of {other.place}; delete one of them" if is_duplicate else ""

    strong, weak = sorted((rule, other), key=lambda line: list(Expect).index(line.expect))
    # A skip for one GPU beside a fail for all GPUs is how the table says "except". With a skip for
    # all GPUs and a fail for one, the fail would never apply.
    later, former = rule.entry.condition, other.entry.condition
    overlaps = can_hold(Condition(later.when + former.when, later.unless + former.unless))
    if has_same_condition or (overlaps and _implies(weak.entry.condition, strong.entry.condition)):
        return (
            f"conflicts with {other.place}: '{strong.expect.value}' always wins over "
            f"'{weak.expect.value}' here; delete one, or set them apart with when or unless"
        )
    return ""


def _implies(narrow: Condition, wide: Condition) -> bool:
    """Whether `wide` holds wherever `narrow` does: no clause of it can go wrong under `narrow`."""
    exceptions = [Condition(narrow.when, (*narrow.unless, clause)) for clause in wide.when]
    exceptions += [Condition((*narrow.when, clause), narrow.unless) for clause in wide.unless]
    return not any(exception.can_hold() for exception in exceptions)
