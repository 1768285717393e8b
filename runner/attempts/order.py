"""In which order a file's tests run again, and which other tests run before them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from runner.attempts.account import Account
from runner.attempts.retries import LeadIn
from runner.model.ids import ResultKey
from runner.model.messages import headline

# A short lead-in may take this share of the file's time so far, or these seconds if that is more.
_SHORT_SHARE, _SHORT_SECONDS = 0.1, 60


def victims_first(account: Account, suspects: Sequence[ResultKey]) -> list[ResultKey]:
    """Put likely victims before likely causes, so that one test cannot make the rest fail again.

    Victims tend to share an error, and to follow another failure. Where that does not decide, the
    order is reversed with every launch.
    """
    causes = {key: headline(account.tests[key][-1].message) for key in suspects}
    sharing = Counter(causes.values())
    ordered = suspects[::-1] if account.launches % 2 else suspects
    return sorted(ordered, key=lambda key: (key in account.leaders, -sharing[causes[key]]))


def stretches(account: Account, wanted: Mapping[ResultKey, LeadIn]) -> Iterator[list[ResultKey]]:
    """The wanted tests, each after its lead-in, in the file's own order.

    There is one list for each of the file's processes that has a wanted test.
    """
    for process in account.processes() if wanted else ():
        while process and process[-1] not in wanted:
            process.pop()
        if process:
            yield _shortened(account, process, wanted)


def _shortened(
    account: Account, process: list[ResultKey], wanted: Mapping[ResultKey, LeadIn]
) -> list[ResultKey]:
    """The tests of one process that are worth running again.

    Every test before a wanted test with a `WHOLE` lead-in is kept. The others are kept as far as
    the time allows, starting with those nearest to a wanted test or to the start of the process.
    """
    distances: dict[ResultKey, int] = {}
    needs_all, next_wanted = False, 0
    for position, key in reversed(list(enumerate(process))):
        needs_all |= wanted.get(key) is LeadIn.WHOLE
        next_wanted = position if key in wanted else next_wanted
        if account.tests[key] or key in wanted or key in account.put_off:
            distances[key] = 0 if needs_all else min(position + 1, next_wanted - position)
    seconds_left, kept = max(_SHORT_SECONDS, _SHORT_SHARE * account.seconds), set()
    for key in sorted(distances, key=distances.__getitem__):
        seconds = account.tests[key][0].seconds if distances[key] and account.tests[key] else 0
        if seconds <= seconds_left:
            seconds_left -= seconds
            kept.add(key)
    return [key for key in process if key in kept]
