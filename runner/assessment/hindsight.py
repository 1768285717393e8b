"""Each night beside the night before it: what has changed, and what has been lost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from runner.compare.earlier import with_changes
from runner.compare.past import Past, nights_like
from runner.counts.losses import Loss, Reckoning
from runner.counts.wording import (
    how_to_accept_small,
    notes_on_counts,
    notes_on_losses,
    place_among,
    problems_of,
)
from runner.judge.results import Result
from runner.judge.verdict import FINDINGS
from runner.model.nights import Night, nights_of
from runner.model.problems import Problem
from runner.model.runs import Run
from runner.operators.unrecorded import with_known_operators
from runner.pytorch import environment
from runner.support.text import some
from runner.table.model import Table


@dataclass
class Hindsight:
    runs: list[Run]
    """The runs, each with what it keeps of the past, so that it can be judged again alone."""
    losses: list[Loss] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def look_back(
    runs: Sequence[Run],
    results: Sequence[Result],
    table: Table,
    past: Past,
    *,
    new_only: bool,
    accept_command: str,
) -> Hindsight:
    hindsight = Hindsight(list(runs))
    numbers = {id(run): number for number, run in enumerate(runs)}
    findings: list[list[Result]] = [[] for _ in runs]
    for result in results:
        if result.status in FINDINGS:
            findings[result.run].append(result)

    for night in nights_of(runs):
        if not night.can_give_a_verdict:
            continue
        shards = [numbers[id(run)] for run in night.runs]
        earlier = _earlier_night(night, past, new_only=new_only)
        if earlier:
            last_release = past.night_of_last_release(night.info)
            by_shard = [findings[number] for number in shards]
            night = with_changes(night, by_shard, earlier, last_release, table)
        reckoning = Reckoning(night, table, past, earlier)
        losses = _with_forgiveness(reckoning) if new_only else reckoning.losses
        for number, run in zip(shards, reckoning.night_to_store(losses).runs, strict=True):
            hindsight.runs[number] = run

        where = place_among(night.info, [run.info for run in runs])
        hindsight.losses += losses
        hindsight.problems += problems_of(losses, reckoning, where, accept_command)
        hindsight.notes += notes_on_losses(losses, where)
        hindsight.notes += notes_on_counts(reckoning, table.counts)
        hindsight.notes += _notes_on_the_choice(night, earlier, past)
    hindsight.notes += how_to_accept_small(hindsight.losses, accept_command)
    return hindsight


def _earlier_night(night: Night, past: Past, *, new_only: bool) -> Night | None:
    earlier = past.baseline_for_new_only(night.info) if new_only else past.earlier_night(night.info)
    return earlier and Night(with_known_operators(earlier.runs, night.runs, past.history))


def _with_forgiveness(reckoning: Reckoning) -> list[Loss]:
    return [
        replace(loss, is_forgiven=loss.is_large and reckoning.has_baseline_too(loss))
        for loss in reckoning.losses
    ]


def _notes_on_the_choice(night: Night, earlier: Night | None, past: Past) -> Iterator[str]:
    """A note for each way in which what the user has named is a poor match for the night."""
    info = night.info
    # The history or the baseline may have a copy of the replaced run, so ids cannot tell.
    is_named = earlier and not any(run is earlier.runs[0] for run in past.replaced or ())
    if past.baseline and not (is_named and nights_like(info, past.baseline)):
        release = f" on torch {info.facts.release} or earlier" if info.facts.release else ""
        yield f"the baseline has no run of {info.suite}{release} to compare with"
    elif past.history and not is_named:
        yield "the history has no earlier night of this suite and family to compare with"
    if earlier and is_named:
        narrowed_by = earlier.coverage.narrowed_by
        if narrowed_by and earlier.coverage.narrowing != night.coverage.narrowing:
            yield f"the baseline was narrowed by {some(narrowed_by)}, so it lacks some tests"
        if not (earlier.is_plain_junit or night.is_plain_junit):
            for change in environment.differences(earlier.info.environment, info.environment):
                yield f"since the baseline: {change}"
