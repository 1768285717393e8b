"""The `when` of a new entry. All facts here have their versions in round numbers, as in `2.13`."""

import functools

from runner.model.facts import Facts, release
from runner.table.conditions import Clause
from runner.upkeep.distinguishing_facts import differs_from, distinguishing_facts


@functools.cache  # Many findings share few conditions.
def new_condition(
    facts: Facts,
    required: tuple[str, ...],
    ran_under: tuple[Facts, ...] = (),
    excluded: tuple[Facts, ...] = (),
) -> Clause:
    """The shortest clause that names the `required` facts, holds for `facts`, and not `excluded`.

    `ran_under` are the other facts under which the test ran. A range of releases may cover them.
    """
    names = distinguishing_facts([facts], excluded, required)
    values = {name: [facts.get(name) or ""] for name in names}
    if "torch" in names:
        other_names = [name for name in names if name != "torch"]

        def releases_on_these_machines(group: tuple[Facts, ...]) -> set[str]:
            return {
                member.release for member in group if not differs_from(member, [facts], other_names)
            }

        tested = releases_on_these_machines(ran_under)
        unwanted = releases_on_these_machines(excluded) - {facts.release}
        values["torch"] = [_release_range(facts.release, tested, unwanted)]
    return Clause.of(values)


def _release_range(own: str, tested: set[str], unwanted: set[str]) -> str:
    """The range around a release that stops short of the nearest `unwanted` one on each side.

    A release that nobody has tested is taken to behave like the nearest earlier one.
    """
    releases = sorted({own, *tested, *unwanted} - {""}, key=release)
    first = last = releases.index(own)
    while first > 0 and releases[first - 1] not in unwanted:
        first -= 1
    while last + 1 < len(releases) and releases[last + 1] not in unwanted:
        last += 1
    bounds = []
    if first > 0:
        bounds.append(f">={releases[first]}")
    if last + 1 < len(releases):
        bounds.append(f"<{releases[last + 1]}")
    return ",".join(bounds) or own
