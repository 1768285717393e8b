"""The `error` that an entry of the table needs in order to allow the failures of some attempts."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence

from runner.judge.causes import ANY_OPERATOR, same_cause
from runner.judge.fingerprint import GAP, longest_stretch, stable_error
from runner.model.error_pattern import matches
from runner.model.messages import headline
from runner.model.records import ABNORMAL_ENDS, CLEAN_FAILURES, Attempt, Outcome

_KIND_OF_CRASH = re.compile(r"crash \((.+?)\)")


@functools.lru_cache(maxsize=4096)
def shared_error(message: str, op: str = "") -> str:
    """Like `stable_error`, but it is also the same when another operator fails in this way."""
    cause = same_cause(headline(message), op)
    if ANY_OPERATOR not in cause:
        return stable_error(message)
    return longest_stretch(cause.replace(ANY_OPERATOR, GAP))


def shared_errors(attempts: Sequence[Attempt], op: str) -> tuple[str, ...]:
    """The `steady_errors` that another operator's failure would have too, if there are any."""
    return steady_errors(attempts, functools.partial(shared_error, op=op)) or ()


def steady_errors(
    attempts: Sequence[Attempt], error_of: Callable[[str], str] = stable_error
) -> tuple[str, ...] | None:
    """An `error` for each way in which the attempts fail, if they all fail cleanly and alike.

    Empty if some failure has no message. None if the attempts differ, crash or pass.
    """
    if not attempts or any(attempt.outcome not in CLEAN_FAILURES for attempt in attempts):
        return None
    *earlier, last = attempts
    errors = tuple(dict.fromkeys(map(error_of, last.messages)))
    for attempt in earlier:
        for message in attempt.messages:
            if not any(matches(error, message) for error in errors):
                return None
    return errors if all(errors) else ()


def errors_naming(attempts: Iterable[Attempt]) -> tuple[str, ...]:
    """An `error` for each way in which the attempts failed, such as `SIGSEGV` for a crash."""
    errors: list[str] = []
    for attempt in attempts:
        if attempt.outcome in CLEAN_FAILURES:
            errors += map(stable_error, attempt.messages)
        elif attempt.outcome in ABNORMAL_ENDS:
            death, *other_failures = attempt.messages
            errors.append(_kind_of_death(attempt.outcome, death))
            errors += map(stable_error, other_failures)
    return tuple(dict.fromkeys(filter(None, errors)))


def _kind_of_death(outcome: Outcome, message: str) -> str:
    """Such as `SIGSEGV`, if the message of a crash tells. Otherwise `crash` or `timeout`."""
    if outcome is Outcome.CRASH and (kind := _KIND_OF_CRASH.match(message)):
        return kind[1]
    return outcome.value
