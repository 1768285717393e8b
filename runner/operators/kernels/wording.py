"""What a `--kernel` run says of its choice."""

from collections.abc import Collection, Iterator
from pathlib import Path

from runner.operators.kernels.choice import Doubt, KernelChoice
from runner.support.files import shown
from runner.support.text import count, iso_time, some

_BLIND_SPOTS = (
    "a record cannot see calls that bypass the dispatcher, code that Inductor generated, values "
    "that one test leaves for another, or calls and tests that the build has gained since"
)


def notes_on_choice(suite: str, choice: KernelChoice, places: Collection[Path]) -> Iterator[str]:
    """`places` are the folders and the history that the record came from."""
    if not places:
        yield f"--kernel has no record of {suite} for this family, so all of its tests run"
        return
    chosen = choice.callers + choice.unvouched
    summary = f"--kernel chose {chosen:,} of {count(chosen + choice.left_out, 'test')}"
    if choice.unvouched:
        summary += f" ({choice.unvouched:,} because the record cannot vouch for them)"
    if choice.whole_files:
        summary += f", and {count(len(choice.whole_files), 'whole file')}"
    yield f"{summary}, by the record in {some([shown(place) for place in places])}{_age(choice)}"
    for doubt in Doubt:
        if files := [name for name, reason in choice.whole_files.items() if reason is doubt]:
            yield f"whole files, {doubt.value}: {some(files)}"
    yield _BLIND_SPOTS


def _age(choice: KernelChoice) -> str:
    """A record may have parts from several runs, and the oldest is the one to know about."""
    if not choice.used:
        return ""
    oldest = min(choice.used, key=lambda facts: facts.time)
    return f" (from {iso_time(oldest.time)[:10]}, on {oldest.build})"
