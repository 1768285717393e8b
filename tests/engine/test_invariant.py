"""Under any faults and interruptions, each test ends with exactly one result: the right one."""

import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from runner.model.ids import TestId
from tests.engine.jobs import make_job, statuses
from tests.engine.simulator import Simulator
from tests.support import entries

EXPECTATIONS = (None, "fail", "flaky", "skip")
# Each behaviour's status under each of those.
STATUSES = {
    "passes": "passed xpass passed deselected",
    "fails": "regression xfail flaky deselected",
    "skips": "skipped skipped skipped deselected",
    "aborts": "regression regression regression deselected",
    "exits": "regression regression regression deselected",
    "quits": "regression regression regression deselected",
    "kills_runner": "regression regression regression deselected",
    "hangs": "regression regression regression deselected",
    "fails_once": "recovered xfail flaky deselected",
    "aborts_once": "recovered xpass recovered deselected",
    "hangs_once": "recovered xpass recovered deselected",
    "fails_then_skips": "regression xfail flaky deselected",
}
cases = st.tuples(st.sampled_from(sorted(STATUSES)), st.sampled_from(EXPECTATIONS))
files = st.lists(st.lists(cases, min_size=1, max_size=6), min_size=1, max_size=3)


@settings(max_examples=400)
@given(files, st.integers(1, 3), st.integers(1, 2), st.sets(st.integers(0, 20), max_size=3))
def test_random_faults(tmp_path_factory, files, jobs, retries, stops):
    behaviours, table, expected = {}, [], {}
    for number, file in enumerate(files):
        for position, (behaviour, expect) in enumerate(file):
            test = TestId(f"test_{number}.py::test_{position}_{behaviour}")
            behaviours[test] = behaviour
            expected[test] = STATUSES[behaviour].split()[EXPECTATIONS.index(expect)]
            table += [f"expect: {expect}, tests: '{test}'"] * bool(expect)
    job = make_job(sorted({test.file for test in behaviours}), entries(*table), retries=retries)
    with tempfile.TemporaryDirectory(dir=tmp_path_factory.getbasetemp()) as folder:
        simulator = Simulator(job, Path(folder), behaviours, stops)
        ledger = simulator.run_to_the_end(jobs)

    assert statuses(job, ledger) == expected
    assert list(ledger.problems()) == []
    tried = {r.id: len(r.attempts) for r in ledger.records() if r.attempts and not r.id.is_file}
    assert Counter(tried) == +simulator.attempts  # No attempt is erased.
    assert max(tried.values(), default=0) <= 2 + retries  # One more may be made in order.
