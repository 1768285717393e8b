"""Counting the nights of the history, from their marks and without reading their records."""

from collections.abc import Sequence

from runner.counts.tally import time_of
from runner.history.marks import NO_RESULT, RAN, SKIPPED, count_marks
from runner.history.reader import History
from runner.history.timeline import has_whole_file
from runner.model.counts import Count
from runner.model.nights import Night
from runner.table.model import Table


def counts_in_history(
    history: History, nights: Sequence[Night], table: Table
) -> list[dict[str, Count]]:
    """For each night, the count of each file that it holds in full."""
    by_night: list[dict[str, Count]] = [{} for _ in nights]
    run_numbers = [list(map(history.number_of, night.runs)) for night in nights]
    for file in history.files:  # The history is read file by file.
        marks_by_run = history.marks(file)
        uncounted = _uncounted_slots(file, history, nights[-1], table)
        for night, numbers, counts in zip(nights, run_numbers, by_night, strict=True):
            rows = [marks_by_run[number] for number in numbers if number in marks_by_run]
            if not (rows and has_whole_file(night, file)):
                continue
            marks = "".join(_blanked(row, uncounted) for row in rows)
            count = _count(file, night, marks)
            if count.ran or count.skipped:
                counts[file] = count
    return by_night


def _count(file: str, night: Night, marks: str) -> Count:
    ran = count_marks(marks, RAN)
    # A test that the table skipped has no result, so the number collected shows it.
    skipped = max(0, night.tests_collected_in(file) - ran - marks.count(SKIPPED))
    return Count(ran, skipped, time_of(night), night.coverage.has_on_request(file))


def _uncounted_slots(file: str, history: History, latest: Night, table: Table) -> list[int]:
    """The file's own result, and in plain JUnit the tests that the table skips, as in `Tally`."""
    own = history.own_slot(file)
    slots = [] if own is None else [own]
    expectations = table.under(latest.info.facts)
    if latest.is_plain_junit and any(expectations.index.in_file(file)):
        for key, slot in history.slots(file).items():
            if expectations.skips(*key):
                slots.append(slot)
    return slots


def _blanked(marks: str, slots: Sequence[int]) -> str:
    """The marks, with no result in these slots."""
    blanked = bytearray(marks, "ascii")
    for slot in slots:
        if slot < len(blanked):
            blanked[slot] = ord(NO_RESULT)
    return blanked.decode()
