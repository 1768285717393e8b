"""Choosing the facts that a condition must name to hold on some machines and not on others.

All facts here have their versions in round numbers, such as `2.13`.
"""

from collections.abc import Collection, Sequence

from runner.model.facts import RANGE_FACTS, Facts, own_names


def distinguishing_facts(
    inside: Collection[Facts], outside: Collection[Facts], required: Sequence[str] = ()
) -> list[str]:
    """The `required` names, and as few more as are needed to tell `inside` from `outside`.

    A member of `outside` that no fact tells from `inside` is ignored.
    """
    by_preference = ["platform", "suite", "arch", "os", "backend", *own_names(inside), *RANGE_FACTS]
    separable = [facts for facts in outside if differs_from(facts, inside, by_preference)]

    chosen = list(required)
    for facts in separable:
        if not differs_from(facts, inside, chosen):
            best = next(name for name in by_preference if differs_from(facts, inside, [name]))
            chosen.append(best)

    # One choice may also do the work of another, which can then go.
    for name in reversed(chosen[len(required) :]):
        fewer = [other for other in chosen if other != name]
        if all(differs_from(facts, inside, fewer) for facts in separable):
            chosen = fewer
    return chosen


def differs_from(facts: Facts, group: Collection[Facts], names: Sequence[str]) -> bool:
    """Whether, for one of the named facts, `facts` has a value that no member of the group has.

    A fact that is unknown for a member does not count, since no condition can name its value.
    """
    for name in names:
        values = {member.get(name) for member in group}
        if all(values) and facts.get(name) not in values:
            return True
    return False
