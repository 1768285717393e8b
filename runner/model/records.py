"""What happened to one test, before any table is applied: its attempts and their outcomes.

Records are frozen `msgspec` structs, so that reading one from an artifact also validates it.
"""

import itertools
from collections.abc import Iterable
from enum import Enum

from msgspec import Struct, field
from msgspec.structs import replace

from runner.model.ids import ResultKey, TestId
from runner.model.messages import LONGEST_HEADLINE, headline
from runner.model.shortcuts import Shortcut


class Outcome(str, Enum):
    """What happened in one attempt, from the mildest to the worst."""

    SET_ASIDE = "set_aside"
    """Other workers may have spoilt the attempt, so it says nothing about the test."""
    EXCLUDED = "excluded"
    EMPTY = "empty"
    PASSED = "passed"
    SKIPPED = "skipped"
    EXPECTED_FAILURE = "expected_failure"
    UNEXPECTED_SUCCESS = "unexpected_success"
    FAILED = "failed"
    ERROR = "error"
    TIMEOUT = "timeout"
    CRASH = "crash"


class Interference(str, Enum):
    """How other workers may have spoilt an attempt."""

    MEMORY = "memory"
    PORT = "port"
    BUSY_DEVICE = "busy_device"
    FEW_DEVICES = "few_devices"
    LOST_DEVICE = "lost_device"
    """The device was found dead afterwards, and any worker on it may have been the cause."""
    SPLIT = "split"
    """The file was split, or took a shortcut. One worker's attempt in its order is judged."""


NOT_RUN = frozenset({Outcome.SET_ASIDE, Outcome.EXCLUDED, Outcome.EMPTY, Outcome.SKIPPED})
CLEAN_FAILURES = frozenset({Outcome.FAILED, Outcome.ERROR})
ABNORMAL_ENDS = frozenset({Outcome.TIMEOUT, Outcome.CRASH})
FAILURES = CLEAN_FAILURES | ABNORMAL_ENDS
_BETWEEN = "\n\n"
_SEVERITY = {outcome: position for position, outcome in enumerate(Outcome)}


class Attempt(Struct, frozen=True, gc=False, omit_defaults=True):
    outcome: Outcome
    seconds: float = 0.0
    message: str = ""
    log: str = ""
    """Where it happened, as `logs/007.log:812`."""
    uncut: str = ""
    """In a stored attempt whose message was cut: the file that holds the whole message."""
    message_lengths: tuple[int, ...] = field(default=(), name="parts")
    """If the test failed in several ways, as in two subtests: the length of each one's message."""
    before_tests: bool = False
    """For a file's own result: whether the file failed before all of its tests were collected."""
    warm: bool = False
    compile_store: bool = False
    recorder: bool = False
    case: str = ""
    """For a failure or a retry: a digest of the test's parameters."""
    split: bool = False
    """Whether the test did not follow its usual predecessors, as in a shared or resumed file."""
    in_order: bool = False
    """Whether the attempt was made to see how the test fares after its usual predecessors."""
    journal: str = ""
    """The journal under `logs/` that says what ran before. A plain pass or skip has none."""
    observed: Outcome | None = None
    """If the attempt is set aside: the outcome that it had."""
    interference: Interference | None = None
    """If the attempt is set aside: why. A crash before its file started over has this too."""
    crowded: bool = False
    """Whether it failed with too little to itself to be the last attempt, as on a shared GPU."""

    @property
    def shortcuts(self) -> list[Shortcut]:
        """What was in use only to save time, and so may have caused the outcome."""
        return [shortcut for shortcut in Shortcut if getattr(self, shortcut.value)]

    @property
    def took_a_shortcut(self) -> bool:
        return self.warm or self.compile_store or self.recorder

    @property
    def messages(self) -> list[str]:
        """A message for each way in which the test failed."""
        if not self.message_lengths:
            return [self.message]
        ends = itertools.accumulate(length + len(_BETWEEN) for length in self.message_lengths)
        spans = itertools.pairwise([0, *ends])
        return [self.message[start:end].strip() for start, end in spans]


def with_shortcuts(attempt: Attempt, shortcuts: Iterable[Shortcut]) -> Attempt:
    marks = {shortcut.value: True for shortcut in shortcuts}
    return replace(attempt, **marks) if marks else attempt


def set_aside(attempt: Attempt, interference: Interference) -> Attempt:
    """The attempt as one that is stored and shown, and that is neither a pass nor a failure."""
    if attempt.outcome is Outcome.SET_ASIDE:
        return attempt
    return replace(
        attempt, outcome=Outcome.SET_ASIDE, observed=attempt.outcome, interference=interference
    )


def that_count(attempts: Iterable[Attempt]) -> list[Attempt]:
    """All but those that are set aside. With none of these, a test has no result."""
    return [attempt for attempt in attempts if attempt.outcome is not Outcome.SET_ASIDE]


def that_ran(attempts: Iterable[Attempt]) -> list[Attempt]:
    return [attempt for attempt in attempts if attempt.outcome not in NOT_RUN]


def has_died(attempts: Iterable[Attempt]) -> bool:
    """Whether any attempt that counts has crashed or hung."""
    return any(attempt.outcome in ABNORMAL_ENDS for attempt in attempts)


def worst(*attempts: Attempt) -> Attempt:
    """The attempt with the worst outcome; the first of several such."""
    return max(attempts, key=lambda attempt: _SEVERITY[attempt.outcome])


def combined(*attempts: Attempt) -> Attempt:
    """One attempt with the worst of several outcomes, and with the message of every failure."""
    leading = worst(*attempts)
    messages: dict[str, None] = {}
    for attempt in (leading, *attempts):
        if attempt.outcome in FAILURES:
            messages.update(dict.fromkeys(attempt.messages))
    if len(messages) > 1:
        lengths = tuple(map(len, messages))
        leading = replace(leading, message=_BETWEEN.join(messages), message_lengths=lengths)
    return replace(
        leading,
        before_tests=any(attempt.before_tests for attempt in attempts),
        crowded=any(attempt.crowded for attempt in attempts),
    )


def failed_before_tests(attempts: Iterable[Attempt]) -> tuple[Attempt, ...]:
    """The attempts of a file that has no tests, from a source that does not say when it failed."""
    return tuple(replace(attempt, before_tests=attempt.outcome in FAILURES) for attempt in attempts)


def abridged(attempt: Attempt) -> Attempt:
    """The attempt as the history keeps it: of each failure, the line that says what went wrong."""
    if attempt.observed and attempt.interference:
        as_observed = replace(attempt, outcome=attempt.observed, observed=None)
        return set_aside(abridged(as_observed), attempt.interference)
    bare = Attempt(attempt.outcome, before_tests=attempt.before_tests)
    if attempt.took_a_shortcut:
        bare = with_shortcuts(bare, attempt.shortcuts)
    if attempt.outcome not in FAILURES:
        return bare
    lines = (headline(message)[:LONGEST_HEADLINE] for message in attempt.messages)
    return combined(*(replace(bare, message=line) for line in lines))


class Place(Struct, frozen=True, gc=False):
    """A line of the table."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Record(Struct, frozen=True, gc=False, omit_defaults=True):
    """One test under one variant, or a file's own result. It has no attempts if it never ran."""

    id: TestId
    variant: str
    attempts: tuple[Attempt, ...]
    run: int = 0
    """In a stored report: the number of the run that the record is from."""
    entry: Place | None = None
    """In a stored report: the line of the table that applied when the report was made."""
    was_finding: bool | None = None
    """Whether the stored report had this result among its findings. None if that is not known."""

    @property
    def key(self) -> ResultKey:
        return ResultKey(self.id, self.variant)

    @property
    def op(self) -> str:
        return self.id.op

    @property
    def dtype(self) -> str:
        return self.id.dtype

    @property
    def is_uneventful(self) -> bool:
        """For a file: whether it was launched, and nothing went wrong outside its tests."""
        outcomes = {attempt.outcome for attempt in that_count(self.attempts)}
        return bool(outcomes) and outcomes <= {Outcome.PASSED, Outcome.EMPTY}

    @property
    def has_result(self) -> bool:
        """Whether any attempt counts, even if that is only a skip."""
        return any(attempt.outcome is not Outcome.SET_ASIDE for attempt in self.attempts)

    @property
    def was_deselected(self) -> bool:
        """Whether the table of its own night skipped the test, whatever today's table does."""
        return not self.attempts and self.was_finding is False

    @property
    def ran(self) -> bool:
        return any(attempt.outcome not in NOT_RUN for attempt in self.attempts)
