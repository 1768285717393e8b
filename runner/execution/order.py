"""In which order a file's tests run again, and which other tests run before them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from runner.execution.account import Account
from runner.execution.retries import LeadIn
from runner.model.ids import ResultKey
from runner.model.messages import headline

# A short lead-in may take this share of the file's time so far, and at least this many seconds.
_SHORT_SHARE, _SHORT_SECONDS = 0.1, 60


def victims_first(account: Account, suspects: Sequence[ResultKey]) -> list[ResultKey]:
    """Put likely victims before likely causes, so that one test cannot condemn the rest.

    Victims tend to share an error, and to follow another failure. Other ties change direction
    with every launch.
    """
    causes = {key: headline(account.tests[key][-1].message) for key in suspects}
    sharing = Counter(causes.values())
    ordered = suspects[::-1] if account.launches % 2 else suspects
    return sorted(ordered, key=lambda key: (key in account.leaders, -sharing[causes[key]]))


def stretches(account: Account, wanted: Mapping[ResultKey, LeadIn]) -> Iterator[list[ResultKey]]:
    """The wanted tests with their lead-ins: a list for each process that has some of them when
    one worker runs the whole file in order."""
    for process in _processes(account) if wanted else ():
        while process and process[-1] not in wanted:
            process.pop()
        if process:
            yield _shortened(account, process, wanted)


def _processes(account: Account) -> Iterator[list[ResultKey]]:
    process: list[ResultKey] = []
    for key in account.tests:
        process.append(key)
        if key in account.enders or account.has_a_process_for_each_test:
            yield process
            process = []
    yield process


def _shortened(
    account: Account, process: list[ResultKey], wanted: Mapping[ResultKey, LeadIn]
) -> list[ResultKey]:
    """Keep whatever precedes a test with a whole lead-in. Of the rest, keep what the time allows,
    starting next to the wanted tests and at the start of the process."""
    distances: dict[ResultKey, int] = {}
    needs_all, next_wanted = False, 0
    for position, key in reversed(list(enumerate(process))):
        needs_all |= wanted.get(key) is LeadIn.WHOLE
        next_wanted = position if key in wanted else next_wanted
        if account.tests[key] or key in wanted:
            distances[key] = 0 if needs_all else min(position + 1, next_wanted - position)
    seconds_left, kept = max(_SHORT_SECONDS, _SHORT_SHARE * account.seconds), set()
    for key in sorted(distances, key=distances.__getitem__):
        seconds = account.tests[key][0].seconds if distances[key] else 0
        if seconds <= seconds_left:
            seconds_left -= seconds
            kept.add(key)
    return [key for key in process if key in kept]
