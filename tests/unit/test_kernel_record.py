"""The record of kernels: what goes into it, how records merge, and what is read from it."""

import json
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from runner.model.ids import TestId
from runner.model.kernels import KernelNote, KernelRecord
from runner.model.records import Record
from runner.model.runs import RunInfo, RunKind
from runner.operators.kernels import observer
from runner.operators.kernels.choice import Doubt, KernelSearch, called_kernels, choose
from runner.operators.kernels.file_calls import Setup
from runner.operators.kernels.merge import merged
from runner.operators.kernels.names import is_form_of, parse_kernel
from runner.operators.kernels.recording import make_record
from runner.operators.kernels.suspects import Failure, rank
from runner.store.kernel_records import KERNELS, record_name, write_kernel_records
from runner.support.errors import UserError
from tests.support import CPU, Folder, attempts, store_run

FILE = "test_a.py"
INFO = RunInfo("one", RunKind.GATE, "default", CPU, started=100)


def record_of(tests, *, own="passed", shared="", unobserved=(), time=100, listing="same"):
    """`tests` has, for each test's name, its attempts and the kernels that it called."""
    numbers = {}

    def note(kernels, **fields):
        names = [f"aten::{name}" for name in kernels.split()]
        new = {name: numbers.setdefault(name, len(numbers)) for name in names}
        return KernelNote(kernels=tuple(new.values()), names=new, **fields)

    first = {"listing": listing, "registered": "aten::erf aten::sin aten::tan"}
    notes = [note(shared, is_unobserved=FILE in unobserved, **first)]
    results = [Record(TestId(FILE), "", attempts(own))]
    for name, (tried, kernels) in tests.items():
        test = TestId(f"{FILE}::{name}")
        results.append(Record(test, "", attempts(tried)))
        if kernels is not None:
            notes.append(note(kernels, test=test, is_unobserved=name in unobserved))
    return make_record(msgspec.structs.replace(INFO, started=time), results, {FILE: notes})


def choice_of(record, info=INFO, **options):
    search = KernelSearch(["erf"], [FILE], bool, Setup.of(info), Path(), Path(), **options)
    return choose(record, search)


def chosen(record, **options):
    [tests] = choice_of(record, **options).tests.get(FILE, {"": []}).values()
    return {test.partition("::")[2] for test in tests}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("cumsum", "cumsum"),
        ("cumsum.out", "cumsum"),
        ("aten::cumsum.out", "aten::cumsum"),
        ("aten.cumsum.default", "aten::cumsum"),
        ("torch.ops.mylib.gemm", "mylib::gemm"),
    ],
)
def test_a_kernel_may_be_named_as_errors_and_graphs_name_it(text, name):
    assert parse_kernel(text) == name


@pytest.mark.parametrize("text", ["", "add,mul", "add*", "torch.add", "nn.functional.relu"])
def test_other_text_is_no_kernels_name(text):
    with pytest.raises(ValueError, match="is not a kernel's name"):
        parse_kernel(text)


@pytest.mark.parametrize(
    ("given", "kernel", "is_taken"),
    [
        ("add", "aten::add_", True),
        ("add_", "aten::add", True),
        ("add", "aten::_foreach_add_", True),
        ("__and__", "aten::__iand__", True),
        ("add", "mylib::add", True),
        ("aten::add", "mylib::add", False),
        ("add", "aten::addmm", False),
        ("_foreach_add", "aten::add", False),
    ],
)
def test_a_name_stands_for_the_forms_of_its_kernel(given, kernel, is_taken):
    assert is_form_of(kernel, given) is is_taken


TESTS = {
    "calls": ("passed", "empty erf_"),
    "passes": ("passed", "sin"),
    "skips": ("skipped", ""),
    "fails_as_expected": ("expected_failure", "sin"),
    "left_out_by_m": ("excluded", None),
    "fails": ("failed:boom", "sin"),
    "lacks_the_kernel": ("failed:Could not run 'aten::erf.out' with the 'npu' backend", ""),
    "crashes_once": ("crash,passed", "sin"),
    "was_not_recorded": ("passed", None),
    "never_ran": ("", None),
    "has_an_unobserved_child": ("passed", "sin"),
}
UNVOUCHED = {"crashes_once", "was_not_recorded", "never_ran", "has_an_unobserved_child"}


def test_a_test_is_left_out_only_if_all_of_its_calls_are_known():
    record = record_of(TESTS, unobserved=["has_an_unobserved_child"])
    assert chosen(record) == {"calls", "fails", "lacks_the_kernel", *UNVOUCHED}


def test_a_known_failure_that_never_reached_the_kernel_is_left_out():
    record = record_of(TESTS, unobserved=["has_an_unobserved_child"])
    assert chosen(record, is_known_to_fail=bool) == {"calls", "lacks_the_kernel", *UNVOUCHED}


@pytest.mark.parametrize(
    ("trouble", "doubt"),
    [
        ({"shared": "erf"}, Doubt.SHARED_CALL),
        ({"unobserved": [FILE]}, Doubt.NOT_WHOLE),
        ({"own": "crash,passed"}, Doubt.NOT_WHOLE),
        ({"own": ""}, Doubt.NOT_WHOLE),
        ({"listing": ""}, Doubt.NOT_RECORDED),
    ],
)
def test_a_file_runs_whole_if_it_may_call_the_kernel_outside_its_tests(trouble, doubt):
    record = record_of({"passes": ("passed", "sin")}, **trouble)
    assert choice_of(record).whole_files == {FILE: doubt}


def test_more_devices_may_run_more_tests():
    with_devices = msgspec.structs.replace(INFO, facts=CPU.updated({"devices": "2"}))
    choice = choice_of(record_of({"skips": ("skipped", "")}), with_devices)
    assert choice.whole_files == {FILE: Doubt.OTHER_SETUP}
    assert choice.setup_differences == ["the tests see 2 devices, and saw 0"]


def test_a_damaged_file_is_one_that_the_record_lacks():
    data = record_of({"passes": ("passed", "sin")}).files[FILE]
    choice = choice_of(KernelRecord({FILE: data[:-20]}))
    assert choice.whole_files == {FILE: Doubt.NOT_RECORDED}


def test_each_test_keeps_its_latest_calls_in_whichever_order_records_merge():
    old = record_of({"a": ("passed", "erf"), "b": ("passed", "erf"), "c": ("passed", "erf")})
    first_shard = record_of({"a": ("passed", "sin"), "b": ("", None), "c": ("", None)}, time=200)
    last_shard = record_of({"a": ("", None), "b": ("passed", "sin"), "c": ("", None)}, time=201)
    shards = [merged([first_shard, old]), merged([last_shard, old])]
    assert chosen(merged(shards)) == {"c"}
    assert chosen(merged(reversed(shards))) == {"c"}


def test_a_test_that_has_come_to_crash_keeps_the_calls_that_were_known():
    old = record_of({"a": ("passed", "erf"), "b": ("passed", "sin")})
    new = record_of({"a": ("crash", None), "b": ("passed", "tan")}, time=200)
    for record in (merged([new, old]), merged([old, new])):
        assert called_kernels(record) == {"aten::erf", "aten::tan"}
        assert chosen(record) == {"a"}


@pytest.mark.parametrize("trouble", [{"listing": "other"}, {"own": "crash"}])
def test_no_gap_is_filled_from_a_record_of_other_tests_or_of_a_broken_file(trouble):
    old = record_of({"a": ("passed", "sin")}, **trouble)
    new = record_of({"a": ("", None)}, time=200)
    assert chosen(merged([new, old])) == {"a"}


def suspects(failing, passing):
    """`failing` and `passing` say how many tests call each set of kernels."""
    failures = [Failure(frozenset(kernels.split())) for kernels in Counter(failing).elements()]
    passes = {frozenset(kernels.split()): number for kernels, number in passing.items()}
    return [str(suspect) for suspect in rank(failures, passes, registered={"topk"})]


def test_the_kernel_whose_callers_fail_is_the_suspect():
    named = suspects({"empty cumsum": 53}, {"empty cumsum": 36, "empty": 5000})
    assert named == ["cumsum: called by all 53 tests that newly fail, and by 36 that pass"]


def test_a_wrong_value_that_few_callers_notice_is_not_put_down_to_a_rarer_kernel():
    failing = {"neg solve": 6, "neg sign": 3, "neg": 4}
    named = suspects(failing, {"neg solve": 6, "neg": 43, "empty": 2400})
    assert named == ["neg: called by all 13 tests that newly fail, and by 49 that pass"]


def test_a_kernel_is_named_among_many_failures_that_have_nothing_to_do_with_it():
    named = suspects({"empty topk": 30, "empty": 670, "": 330}, {"empty": 200_000, "": 100_000})
    assert [line.partition(":")[0] for line in named] == ["topk"]


def test_the_devices_own_kernel_is_likelier_than_an_operator_that_calls_it():
    named = suspects({"reshape topk": 21}, {"empty": 999, "topk": 3})
    assert named == ["topk: called by all 21 tests that newly fail, and by 3 that pass"]


@pytest.mark.parametrize(
    ("message", "first"), [("aten::sin has no kernel", "sin"), ("in test_sin, using a GPU", "topk")]
)
def test_of_kernels_that_tie_one_that_the_errors_name_comes_first(message, first):
    failures = [Failure(frozenset({"sin", "topk"}), message=message)] * 9
    assert rank(failures, {frozenset(): 999}, registered={"topk"})[0].kernel == first


def test_a_second_kernel_explains_what_the_first_does_not():
    assert suspects({"empty erf": 9, "empty tan": 4, "empty": 1}, {"empty": 999, "tan": 1}) == [
        "erf: called by 9 of the 14 tests that newly fail, and by no other",
        "tan: called by 4 of the 14 tests that newly fail, and by 1 that passes",
    ]


@pytest.mark.parametrize(
    ("failing", "passing"),
    [
        pytest.param({"erf": 1}, {"empty": 5000}, id="one failure"),
        pytest.param({"empty": 20}, {"empty": 4000, "sin": 1000}, id="a common kernel"),
        pytest.param({"a b c d": 20}, {"empty": 5000}, id="a crowd"),
        pytest.param({"erf": 2, "": 40}, {"erf": 50, "empty": 5000}, id="a coincidence"),
        pytest.param({"erf": 30}, {"erf": 6}, id="a run of one kernel's callers"),
    ],
)
def test_weak_evidence_names_no_suspect(failing, passing):
    assert suspects(failing, passing) == []


def store_night(folder, broken="", **fields):
    """Of 100 tests, the first 5 call `erf` and the next one `tan`."""
    kernels = {f"test_{n}": "erf" if n < 5 else "tan" if n == 5 else "sin" for n in range(100)}
    tests = {name: ("failed" if k in broken else "passed", k) for name, k in kernels.items()}
    store_run(folder, {f"{FILE}::{name}": tried for name, (tried, _) in tests.items()}, **fields)
    return record_of(tests)


def store_recorded_night(folder, broken=""):
    write_kernel_records(Path(folder), {record_name(INFO): store_night(folder, broken, started=1)})


def test_a_report_names_the_suspect_by_the_record_of_its_baseline(cli):
    store_recorded_night("before")
    store_night("red", broken="erf", started=2)
    done = cli("report", "red", "--baseline", "before", "--out", "merged", "--html", "page.html")
    evidence = "aten::erf: called by all 5 tests that newly fail, and by no other"
    command = "run default --kernel aten::erf --baseline merged --out test-results-kernel"
    assert done.status == 1
    assert evidence in done.out
    assert command in done.out
    assert evidence in Path("merged/summary.md").read_text("utf-8")
    assert evidence in Path("page.html").read_text("utf-8")
    [suspect] = Folder("merged").report["suspects"]
    assert suspect.pop("command").endswith(command)
    assert suspect == {"kernel": "aten::erf", "failing": 5, "passing": 0, "newly_failing": 5}


def test_failures_that_continue_have_no_suspect(cli):
    store_recorded_night("before", broken="erf")
    store_night("red", broken="erf", started=2)
    cli("report", "red", "--baseline", "before", "--out", "merged")
    assert Folder("merged").report["suspects"] == []


@pytest.mark.parametrize(
    ("data", "remedy"),
    [
        (b"half a file", "fetch it again, or run with --record-kernels"),
        (msgspec.msgpack.encode({"version": 2, "records": []}), "upgrade torchgate"),
    ],
)
def test_a_record_that_cannot_be_read_changes_no_verdict(cli, data, remedy):
    store_night("night")
    Path("night", KERNELS).write_bytes(data)
    done = cli("report", "night", "--out", "merged")
    assert done.status == 0
    assert remedy in done.err


def test_ops_lists_the_registered_kernels_that_no_passing_test_calls(cli):
    store_recorded_night("night", broken="erf tan")
    done = cli("ops", "night", "--untested")
    assert done.out.splitlines() == ["aten::erf", "aten::tan"]
    assert "no passing test calls 2 of the 3 registered kernels" in done.err
    as_json = cli("ops", "night", "--untested", "--format", "json")
    assert json.loads(as_json.out) == ["aten::erf", "aten::tan"]


def test_ops_says_how_to_get_a_record(cli):
    store_night("night")
    done = cli("ops", "night", "--untested")
    assert done.status == 2
    assert "run the suite with --record-kernels" in done.err


def test_recording_on_windows_is_refused_with_a_remedy(monkeypatch):
    monkeypatch.setattr(observer, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(UserError, match="does not work on Windows; record on Linux, or do without"):
        observer.observer_variables(None)
