"""The skips that a new family has from others, and that nobody has tried on it."""

from collections.abc import Iterator, Sequence

from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.facts import Facts
from runner.model.runs import Run
from runner.support.text import count
from runner.table.model import Table
from runner.upkeep.families import family_facts


def notes_on_inherited_skips(
    runs: Sequence[Run], results: Sequence[Result], table: Table
) -> Iterator[str]:
    """A note for each family whose first run this is. A first bring-up inherits nothing."""
    older_families = [_families_known_before(run, table) for run in runs]
    if not any(older_families):
        return
    skips_by_family: dict[str, set[tuple[str, str]]] = {}
    for result in results:
        if result.status is not Status.DESELECTED:
            continue
        older = older_families[result.run]
        if any(table.under(facts).skips(result.id, result.variant) for facts in older):
            family = runs[result.run].info.family_name
            skips_by_family.setdefault(family, set()).add((result.id, result.variant))
    for family, skips in skips_by_family.items():
        yield (
            f"{family} is new to this table, and inherits {count(len(skips), 'skip')} from other "
            "machines or releases; `probe` shows which of those tests pass here"
        )


def _families_known_before(run: Run, table: Table) -> list[Facts]:
    """The families that were known before the run. Empty if its own was among them."""
    known = [earlier.facts for earlier in run.earlier]
    for subject in table.counts.files:
        if subject.sample == run.info.sample:
            known.append(subject.facts)
    own = run.info.facts
    if any(family_facts(own).items() <= family_facts(facts).items() for facts in known):
        return []
    return list(dict.fromkeys(own.updated(family_facts(facts)) for facts in known))
