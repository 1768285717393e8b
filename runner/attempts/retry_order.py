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
    attempts, leaders = account.roster.attempts, account.processes.leaders
    causes = {key: headline(attempts[key][-1].message) for key in suspects}
    sharing = Counter(causes.values())
    is_reversed = account.launches.number % 2 == 1
    ordered = suspects[::-1] if is_reversed else suspects
    return sorted(ordered, key=lambda key: (key in leaders, -sharing[causes[key]]))


def stretches(account: Account, wanted: Mapping[ResultKey, LeadIn]) -> Iterator[list[ResultKey]]:
    """The wanted tests, each after its lead-in, in the file's own order.

    There is one list for each of the file's processes that has a wanted test.
    """
    if not wanted:
        return
    for process in account.processes.of_one_worker(account.roster):
        while process and process[-1] not in wanted:
            process.pop()
        if process:
            yield _shortened(account, process, wanted)


def _shortened(
    account: Account, process: list[ResultKey], wanted: Mapping[ResultKey, LeadIn]
) -> list[ResultKey]:
    """The tests of one process that are worth running again, as far as the time allows."""
    distances = _distances(account, process, wanted)
    seconds_left = max(_SHORT_SECONDS, _SHORT_SHARE * account.launches.seconds)
    kept = set()
    for key in sorted(distances, key=lambda key: distances[key]):
        attempts, must_run = account.roster.attempts[key], distances[key] == 0
        seconds = 0 if must_run or not attempts else attempts[0].seconds
        if seconds <= seconds_left:
            seconds_left -= seconds
            kept.add(key)
    return [key for key in process if key in kept]


def _distances(
    account: Account, process: list[ResultKey], wanted: Mapping[ResultKey, LeadIn]
) -> dict[ResultKey, int]:
    """How far each test that can run is from the next wanted one, or from the process's start.

    The distance is 0 for a test that must run: a wanted one, and any in a `WHOLE` lead-in.
    """
    distances = {}
    is_in_whole_lead_in, next_wanted = False, 0
    # The walk goes backwards, from the last test, which is a wanted one.
    for position in reversed(range(len(process))):
        key = process[position]
        if key in wanted:
            is_in_whole_lead_in |= wanted[key] is LeadIn.WHOLE
            next_wanted = position
        can_run = account.roster.attempts[key] or key in account.rooms.lacked
        if can_run:
            from_start, to_wanted = position + 1, next_wanted - position
            distances[key] = 0 if is_in_whole_lead_in else min(from_start, to_wanted)
    return distances
