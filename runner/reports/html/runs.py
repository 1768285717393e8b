"""What the report's page says of each run: its names, and where its time went."""

from collections import Counter
from collections.abc import Sequence

from runner.model.facts import family_label
from runner.model.runs import Run, RunInfo
from runner.support.files import shown


def described_runs(runs: Sequence[Run]) -> list[dict[str, object]]:
    machines = [run.info.facts.updated({"torch": ""}) for run in runs]
    distinct = list(dict.fromkeys(machines))
    families = [family_label(machine, distinct) for machine in machines]
    places = _places(runs, families)
    return [
        _described(run.info, family, place)
        for run, family, place in zip(runs, families, places, strict=True)
    ]


def _places(runs: Sequence[Run], families: Sequence[str]) -> list[str]:
    """For each run, the words that tell it from the others, apart from its shard."""
    has_several_suites = len({run.info.own_name for run in runs}) > 1
    has_several_releases = len({run.info.facts.release for run in runs}) > 1
    places = []
    for run, family in zip(runs, families, strict=True):
        suite = run.info.own_name if has_several_suites else ""
        release = run.info.facts.release if has_several_releases else ""
        places.append(" ".join(filter(None, (suite, family, release))))
    repeats = Counter((place, run.info.shard) for place, run in zip(places, runs, strict=True))
    for number, run in enumerate(runs):
        if repeats[places[number], run.info.shard] > 1:
            places[number] = f"{places[number]} {shown(run.folder)}".strip()
    return places


def _described(info: RunInfo, family: str, place: str) -> dict[str, object]:
    facts = info.facts
    zero = min((span.start for span in info.spans), default=0)  # The shards' clocks differ.
    return {
        "title": info.title,
        "suite": info.suite,
        "family": family,
        "release": facts.release,
        "place": place,
        "machine": facts.machine_name,
        "facts": str(facts),
        "seconds": {name: file.seconds for name, file in info.files.items() if file.seconds},
        "spans": [
            (span.worker, span.file, round(span.start - zero, 1), round(span.end - zero, 1))
            for span in info.spans
        ],
    }
