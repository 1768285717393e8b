"""The entry under which the results of a track are as expected, judged by their raw attempts."""

from collections.abc import Sequence
from typing import NamedTuple

from runner.judge.entry_errors import errors_naming, steady_errors
from runner.model.behaviour import Behaviour, classify, has_passed, telling_attempts
from runner.model.records import ABNORMAL_ENDS, CLEAN_FAILURES, Attempt, Outcome, that_ran
from runner.model.selectors import Expect
from runner.upkeep.tracks import Track


class WantedEntry(NamedTuple):
    """The `expect` and the `error` of an entry."""

    expect: Expect
    errors: tuple[str, ...] = ()

    def allows_all_of(self, other: "WantedEntry") -> bool:
        has_same_kind = self.expect is other.expect and bool(self.errors) == bool(other.errors)
        return has_same_kind and set(other.errors) <= set(self.errors)


def entry_for(tracks: Sequence[Track]) -> WantedEntry | None:
    """One entry that suits all these tracks, each of which ran. None if they simply pass."""
    attempts: list[Attempt] = []
    for track in tracks:
        attempts += current_attempts(track)
    outcomes = {attempt.outcome for attempt in attempts}
    states = {track.state for track in tracks}

    # The attempts differ too where a strict run fails for a test that passes cold but not warm.
    if Behaviour.FLAKY in states or classify(map(has_passed, attempts)) is Behaviour.FLAKY:
        errors = errors_naming(attempts)
        if not errors and Outcome.EXPECTED_FAILURE in outcomes:
            errors = ("Unexpected success",)  # PyTorch expects it to fail, and it sometimes passes.
        return WantedEntry(Expect.FLAKY, errors)

    if states == {Behaviour.PASSING}:
        return WantedEntry(Expect.PASS) if Outcome.UNEXPECTED_SUCCESS in outcomes else None

    if outcomes.isdisjoint(ABNORMAL_ENDS):
        failures = clean_failures(attempts)
        if not failures:  # PyTorch expects the failure. With no `error`, any other would pass too.
            return WantedEntry(Expect.FAIL, ("fails as PyTorch expects",))
        return WantedEntry(Expect.FAIL, steady_errors(failures) or errors_naming(failures))

    if any(map(_crashes_at_exit, tracks)):  # Skipping the file would hide all of its tests.
        return WantedEntry(Expect.FLAKY, errors_naming(attempts))
    return WantedEntry(Expect.SKIP)


def current_attempts(track: Track) -> list[Attempt]:
    """The attempts that an entry must allow. In a strict run, those with a shortcut count too."""
    attempts = []
    for sighting in track.current:
        if sighting.source.run.info.strict:
            attempts += that_ran(sighting.attempts)
        else:
            attempts += telling_attempts(sighting.attempts)
    return attempts


def clean_failures(attempts: Sequence[Attempt]) -> list[Attempt]:
    """The attempts that failed and left their process running."""
    return [attempt for attempt in attempts if attempt.outcome in CLEAN_FAILURES]


def _crashes_at_exit(track: Track) -> bool:
    """Whether the track is a file's own result, and the file ends badly only after its tests."""
    latest = track.ran[-1]
    has_tests = latest.source.run.info.has_tests(track.test)
    return has_tests and not that_ran(latest.attempts)[-1].before_tests
