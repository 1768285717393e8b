"""What the progress display says of one file."""

from runner.drivers.launch import Supervision
from runner.drivers.transcript import Transcript
from runner.scheduling.rounds import Round
from runner.support.text import count, duration, one_line

_SLOW_TEST_SECONDS = 20


def standing(round_: Round) -> str:
    """Such as `test_ops.py: 1,204 of 9,310 tests, 3 failed, about 12 min left on 4 workers`."""
    if not round_.total:
        return f"{round_.task.file}: starting"
    facts = [f"{round_.done:,} of {count(round_.total, 'test')}", f"{round_.failed:,} failed"]
    slowest = round_.slowest
    is_slow = not slowest.is_over and slowest.running_seconds >= _SLOW_TEST_SECONDS
    if is_slow:
        facts.append(f"{one_line(slowest.running)} has run for {duration(slowest.running_seconds)}")
    left = round_.seconds_left
    # Once a single test has taken longer than all that was to come, the estimate is worthless.
    if left is not None and not (is_slow and slowest.running_seconds > left):
        shared = f" on {round_.workers} workers" if round_.workers > 1 else ""
        facts.append(f"about {duration(left)} left{shared}")
    return f"{round_.task.file}: {', '.join(facts)}"


def summary(round_: Round, collected: int, mishap: str) -> str:
    """Such as `9,310 tests, 3 failed, 41 min, shared by 4 workers`."""
    if collected and not round_.done:
        facts = [f"{count(collected, 'test')} collected"]
    else:
        facts = [count(round_.done, "test")]
    if round_.failed:
        facts.append(f"{round_.failed:,} failed")
    if mishap:
        facts.append(mishap)
    facts.append(duration(round_.seconds))
    workers = sum(pace.done > 0 for pace in round_.paces)
    if workers > 1:
        facts.append(f"shared by {workers} workers")
    return ", ".join(facts)


def tests_collected(transcript: Transcript, file: str) -> int:
    journals = transcript.journals_of(file)
    return max((journal.collected.total for journal in journals if journal.collected), default=0)


def mishap_of(transcript: Transcript, supervision: Supervision, file: str) -> str:
    """How the file's process went wrong, if it did."""
    if file in supervision.timeouts:
        return "hung"
    if transcript.log.sections[file].failure is None:
        return ""
    has_collected = any(journal.collected for journal in transcript.journals_of(file))
    return "ended abnormally" if has_collected else "failed before its first test"
