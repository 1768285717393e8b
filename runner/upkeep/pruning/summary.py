"""A line's evidence in words: what the runs showed, and how far that is from a fix."""

from collections.abc import Iterator

from runner.model.facts import Facts
from runner.support.text import count, some
from runner.upkeep.families import name_of
from runner.upkeep.pruning.fates import Fates
from runner.upkeep.pruning.line_evidence import LineEvidence, is_a_flake
from runner.upkeep.tracks import failures_in, passes_in


def summary(line: LineEvidence, fates: Fates, min_passes: int | None) -> str:
    if not line.tracks:
        return "no family has a result for each of its tests"
    parts = list(_what_ran(line))
    if len(fates) > 1:
        fixed = [test for test, fate in fates.items() if fate is None]
        parts.append(f"{len(fixed)} of {len(fates)} results fixed")
    else:
        parts += _progress(line, min_passes)
    return ", ".join(parts)


def _what_ran(line: LineEvidence) -> Iterator[str]:
    passes = sum(passes_in(track.ran) for track in line.tracks)
    failures = sum(failures_in(track.ran) for track in line.tracks)
    results = f"{count(passes, 'pass', 'passes')} and {count(failures, 'failure')}"
    places = {_machine_name(facts) for facts in line.facts}
    where = f" ({', '.join(sorted(places))})" if any(places) else ""
    yield f"{results} in {count(len(line.runs), 'run')}{where}"
    if line.silent:
        families = dict.fromkeys(line.silent.values())
        yield f"none on {some([name_of(family, line.facts) for family in families])}"
    if any(line.fails_in_the_gate(track) and track.streak for track in line.tracks):
        yield "but it fails in the latest ordinary run"


def _machine_name(facts: Facts) -> str:
    """Such as `rocm gfx942 nccl`."""
    return " ".join(filter(None, (facts.platform, facts.arch, facts.backend)))


def _progress(line: LineEvidence, min_passes: int | None) -> Iterator[str]:
    """For a line with one test: its passes since it last failed, and how many it needs."""
    tracks = line.tracks
    passes = min(map(line.passes_since_failure, tracks))
    if any(map(is_a_flake, tracks)):
        yield "flaky"
    if any(track.failures for track in tracks):
        if not passes:
            return
        yield f"{passes} since it failed"
    unfixed = [track for track in tracks if not line.is_fixed(track, min_passes)]
    if unfixed and any(track.ran for track in tracks):
        yield f"needs {max(line.passes_needed(track, min_passes) for track in unfixed)}"
    elif unfixed:
        yield "as PyTorch skips it"
