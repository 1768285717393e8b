"""What a test does over several nights, and what the history's overview makes of that."""

import json
from pathlib import Path

import pytest

from runner.history.timeline import Timeline
from runner.model.ids import ResultKey, TestId
from runner.model.nights import nights_of
from runner.model.problems import Problem, ProblemKind
from runner.model.records import Attempt, Interference, Outcome, set_aside
from runner.model.runs import FileInfo, Selection, Shard
from runner.store.discovery import find_results
from tests.support import GFX942, Folder, attempts, store_run

TEST, OTHER = "test_a.py::T::test_x", "test_a.py::T::test_other"
GFX950 = GFX942.updated({"arch": "gfx950"})
DAY, FIRST = 86_400, 1_767_225_600  # 2026-01-01
LISTS = ("broke", "newly_failing", "flaky", "lost", "always_failing", "fixed")
ATTEMPTS = {
    "P": "passed",
    "F": "failed:boom",
    "R": "failed:boom,passed",
    "S": "skipped",
    "X": "expected_failure",
}
STOPPED = Problem(ProblemKind.UNFINISHED, "", "the deadline has passed", "resume it")
NOT_OWING = {
    "-k": {"selection": Selection(keyword="other")},
    "--op": {"selection": Selection(ops=("erf",))},
    "--include": {"selection": Selection(include=("test_b.py",))},
    "a lone shard": {"shard": Shard(1, 2)},
    "a deadline": {"problems": (STOPPED,)},
}


def night(number, results, facts=GFX942, **fields):
    path = f"nights/{number}/{facts.arch}-{facts.torch}"
    return store_run(path, results, facts, started=FIRST + number * DAY, **fields)


def nights(marks, facts=GFX942, first=0):
    """A night for each mark, of which `.` lacks the test, and `-` is narrowed to another."""
    for number, mark in enumerate(marks, first):
        results = {TEST: ATTEMPTS[mark]} if mark in ATTEMPTS else {}
        fields = NOT_OWING["-k"] if mark == "-" else {}
        night(number, {OTHER: "passed", **results}, facts, **fields)


def show(cli, *words):
    cli("history", "add", "nights")
    return json.loads(cli("history", "show", *words, "--format", "json").out)


def listed_under(overview):
    return [name for name in LISTS for _ in overview[name]]


def on(torch):
    return GFX942.updated({"torch": torch})


@pytest.mark.parametrize(
    ("marks", "state"),
    [
        ("PFPPP", "passing"),
        ("FPFPPP", "flaky"),
        ("PPR", "flaky"),
        ("PF--", "failing"),
        ("PF.", "not run"),
        ("F-P-F", "flaky"),
    ],
)
def test_run_folders_and_the_history_give_one_timeline(cli, marks, state):
    nights(marks)
    results = []
    for stored in nights_of(find_results([Path("nights")])):
        by_id = {record.id: record.attempts for record in stored.records}
        results.append((stored, by_id.get(TEST, ())))
    timeline = Timeline.of(ResultKey(TestId(TEST)), reversed(results))
    assert timeline.marks == marks
    assert timeline.state().value == state
    [row] = show(cli, TEST)
    assert json.loads(json.dumps(timeline.as_json())).items() <= row.items()


@pytest.mark.parametrize(
    ("marks", "lists"),
    [
        ("PPF", ["broke"]),
        ("F", ["newly_failing"]),
        ("...F", ["newly_failing"]),
        ("SSSSFF", ["newly_failing"]),
        ("XXXF", ["newly_failing"]),
        ("FF", ["always_failing"]),
        ("FFF.F", ["always_failing"]),
        ("XXX", []),
        ("PPX", []),
        ("XX.", []),
        ("FFP", ["fixed"]),
        ("PFS", ["lost"]),
        ("F" + "." * 29, ["lost"]),
        ("F" + "." * 30, []),
        ("PF" + "-" * 30, ["broke"]),
    ],
)
def test_each_test_is_under_one_heading_at_most(cli, marks, lists):
    nights(marks)
    overview = show(cli)
    assert listed_under(overview) == lists
    assert overview["nights"][-1]["lost"] == lists.count("lost")


@pytest.mark.parametrize("fields", NOT_OWING.values(), ids=NOT_OWING)
def test_a_night_says_nothing_of_a_test_that_it_did_not_owe(cli, fields):
    nights("PF")
    night(2, {"test_b.py::test_b": "passed"}, **fields)
    overview = show(cli)
    assert listed_under(overview) == ["broke"]
    assert overview["nights"][-1]["lost"] == 0
    assert "test_a.py" not in [jump["file"] for jump in overview["jumps"]]


def test_a_file_that_ends_cleanly_without_most_of_its_tests_is_not_fixed(cli):
    night(0, {OTHER: "passed", "test_a.py": "passed"})
    night(1, {OTHER: "passed", "test_a.py": "crash:at exit"})
    night(2, {OTHER: "passed", "test_a.py": "passed"}, **NOT_OWING["-k"])
    assert listed_under(show(cli)) == ["broke"]


def test_a_file_that_ran_on_request_is_not_lost_afterwards(cli):
    asked_for = Selection(include=("extra.py",), on_request=("extra.py",))
    night(0, {"extra.py::test_e": "failed:boom"}, selection=asked_for)
    nights("PP", first=1)
    assert listed_under(show(cli)) == ["newly_failing"]


@pytest.mark.parametrize(
    ("before", "after", "lists"),
    [
        ("FFP", "F", ["broke"]),
        ("PPF", "P", ["fixed"]),
        ("FFF", "F", ["always_failing"]),
        ("PPF", ".", ["lost"]),
        ("FPF", "PP", ["fixed"]),
    ],
)
def test_an_upgrade_of_torch_continues_the_timeline(cli, before, after, lists):
    nights(before, on("2.9.0"))
    nights(after, on("2.10.0"), first=len(before))
    overview = show(cli)
    assert listed_under(overview) == lists
    assert overview[lists[0]][0]["family"].endswith("torch=2.10")
    assert [row["family"][-4:] for row in show(cli, TEST)] == ["=2.9", "2.10"]


def test_a_report_on_a_new_release_knows_where_the_test_last_passed(cli):
    nights("PP", on("2.9.0"))
    cli("history", "add", "nights")
    nights("F", on("2.10.0"), first=2)
    out = cli("report", "nights/2", "--history", "history.db").out
    assert "failed 1 of the last 3, broke between 2.9.0 and 2.10.0" in out


def test_releases_that_run_side_by_side_both_stay_in_the_news(cli):
    nights("PPP", on("2.10.0"))
    nights("PFF", on("2.9.0"))
    overview = show(cli)
    assert listed_under(overview) == ["broke"]
    assert overview["broke"][0]["family"].endswith("torch=2.9")


def test_a_family_that_has_not_run_for_a_month_is_no_news(cli):
    nights("PF", GFX950)
    nights("P", first=40)
    assert listed_under(show(cli)) == []
    assert "retired" in cli("history", "show").out


@pytest.mark.parametrize(("marks", "day"), [("PFPFPF", 5), ("PRPPR", 5), ("PFF", 1)])
def test_last_passed_is_the_latest_night_with_a_pass(cli, marks, day):
    nights(marks)
    expected = f"2026-01-0{day}T00:00:00+00:00"
    assert show(cli, TEST)[0]["last_passed"] == expected
    cli("report", f"nights/{len(marks) - 1}", "--history", "history.db")
    [finding] = Folder("test-results").report["findings"]
    assert finding["history"][0]["last_passed"] == expected


def test_a_test_counts_once_and_a_cause_shows_its_newest_break(cli):
    for facts in (GFX942, GFX950):
        for number, (old, new) in enumerate(["PP", "FP", "FP", "FF"]):
            night(number, {OTHER: ATTEMPTS[old], TEST: ATTEMPTS[new]}, facts)
    overview = show(cli)
    assert overview["tests"]["broke"] == 2
    assert overview["causes"] == [
        {"list": "broke", "cause": "boom", "tests": 2, "since": "2026-01-04T00:00:00+00:00"}
    ]
    out = cli("history", "show").out
    assert "Broke (2 tests, 1 cause)" in out
    assert "failing since 2026-01-04" in out


def test_what_pytorch_expects_to_fail_is_no_part_of_the_pass_rate(cli):
    nights("X")
    [totals] = show(cli)["nights"]
    assert totals["ran"] == 2
    assert totals["failed"] == 0
    assert totals["expected_failures"] == 1
    assert totals["pass_rate"] == 100


def test_a_narrowed_night_does_not_stand_for_the_suite(cli):
    nights("F-")
    cli("history", "add", "nights")
    assert "1 of 2 tests pass on 2026-01-01" in cli("history", "show").out


@pytest.mark.parametrize(
    ("usually", "tonight", "is_slower"),
    [
        ("passed", "passed", True),
        ("passed", "failed,failed,failed", False),
        ("failed,failed,failed", "failed,failed,failed", True),
    ],
)
def test_retries_are_no_slowdown(cli, usually, tonight, is_slower):
    for number, (tried, seconds) in enumerate([(usually, 10), (tonight, 30)]):
        night(number, {TEST: tried}, files={"test_a.py": FileInfo(total=1, seconds=seconds)})
    assert bool(show(cli)["slower"]) == is_slower


def test_a_narrowed_night_makes_no_later_one_look_slow(cli):
    night(0, {TEST: "passed"}, files={"test_a.py": FileInfo(total=1, seconds=1)}, **NOT_OWING["-k"])
    night(1, {TEST: "passed"})
    assert show(cli)["slower"] == []


def test_an_attempt_that_was_set_aside_is_shown_and_changes_no_state(cli):
    spoilt = set_aside(Attempt(Outcome.FAILED, 1, "out of memory"), Interference.MEMORY)
    night(0, {TEST: (spoilt, *attempts("passed"))})
    [row] = show(cli, TEST)
    assert row["state"] == "passing"
    assert row["failures"] == 0
    assert row["set_aside"] == 1
    assert "out of memory, beside other workers (memory)" in cli("history", "show", TEST).out
