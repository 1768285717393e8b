"""Counting the nights of the history, from their marks and without reading their records."""

from collections.abc import Sequence

from runner.counts.tally import time_of
from runner.history.marks import NO_RESULT, RAN, SKIPPED
from runner.history.reader import History
from runner.model.counts import Count
from runner.model.nights import Night
from runner.table.model import Table


def counts_in_history(
    history: History, nights: Sequence[Night], table: Table
) -> list[dict[str, Count]]:
    """For each night, the count of each file that it holds in full."""
    by_night: list[dict[str, Count]] = [{} for _ in nights]
    numbers = [list(map(history.number_of, night.runs)) for night in nights]
    for file in history.files:  # The history is read file by file.
        rows, uncounted = history.marks(file), _uncounted_slots(file, history, nights[-1], table)
        for night, runs, counts in zip(nights, numbers, by_night, strict=True):
            parts = [_blanked(rows[run], uncounted) for run in runs if run in rows]
            coverage = night.coverage
            if parts and coverage.owes_file(file) and coverage.has_finished(file):
                count = _count(file, night, "".join(parts))
                if count.ran or count.skipped:
                    counts[file] = count
    return by_night


def _count(file: str, night: Night, marks: str) -> Count:
    ran = sum(map(marks.count, RAN))
    # A test that the table skipped has no mark, so only the number collected shows it.
    skipped = max(0, night.tests_collected_in(file) - ran - marks.count(SKIPPED))
    return Count(ran, skipped, time_of(night), night.coverage.has_on_request(file))


def _uncounted_slots(file: str, history: History, latest: Night, table: Table) -> list[int]:
    """The file's own result, and in plain JUnit the tests that the table skips, as in `Tally`."""
    own = history.own_slot(file)
    slots = [] if own is None else [own]
    expectations = table.under(latest.info.facts)
    if latest.is_plain_junit and any(expectations.index.in_file(file)):
        slots += (slot for key, slot in history.slots(file).items() if expectations.skips(*key))
    return slots


def _blanked(marks: str, slots: Sequence[int]) -> str:
    blanked = bytearray(marks, "ascii")
    for slot in slots:
        if slot < len(blanked):
            blanked[slot] = ord(NO_RESULT)
    return blanked.decode()
