"""Each night beside the night before it: what has changed, and what has been lost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from runner.compare.comparisons import with_changes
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
    """Compare each night among the runs with its earlier night, and with its counts."""
    hindsight = Hindsight(list(runs))
    numbers = {id(run): number for number, run in enumerate(runs)}
    findings = _findings_by_run(results)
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
        stored = reckoning.night_to_store(losses)
        for number, run in zip(shards, stored.runs, strict=True):
            hindsight.runs[number] = run

        where = place_among(night.info, [run.info for run in runs])
        hindsight.losses += losses
        hindsight.problems += problems_of(losses, reckoning, where, accept_command)
        hindsight.notes += notes_on_losses(losses, where)
        hindsight.notes += notes_on_counts(reckoning, table.counts)
        hindsight.notes += _notes_on_the_choice(night, earlier, past)
    hindsight.notes += how_to_accept_small(hindsight.losses, accept_command)
    return hindsight


def _findings_by_run(results: Sequence[Result]) -> dict[int, list[Result]]:
    findings = defaultdict(list)
    for result in results:
        if result.status in FINDINGS:
            findings[result.run].append(result)
    return findings


def _earlier_night(night: Night, past: Past, *, new_only: bool) -> Night | None:
    earlier = past.baseline_for_new_only(night.info) if new_only else past.earlier_night(night.info)
    if earlier is None:
        return None
    return Night(with_known_operators(earlier.runs, night.runs, past.history))


def _with_forgiveness(reckoning: Reckoning) -> list[Loss]:
    """The losses under `--new-only`. A small one fails no run, and needs no forgiving."""
    losses = []
    for loss in reckoning.losses:
        is_forgiven = loss.is_large and reckoning.has_baseline_too(loss)
        losses.append(replace(loss, is_forgiven=is_forgiven))
    return losses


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
        yield from _notes_on_the_baseline(night, earlier)


def _notes_on_the_baseline(night: Night, baseline: Night) -> Iterator[str]:
    narrowed_by = baseline.coverage.narrowed_by
    if narrowed_by and baseline.coverage.narrowing != night.coverage.narrowing:
        yield f"the baseline was narrowed by {some(narrowed_by)}, so it lacks some tests"
    if not (baseline.is_plain_junit or night.is_plain_junit):
        for change in environment.differences(baseline.info.environment, night.info.environment):
            yield f"since the baseline: {change}"
