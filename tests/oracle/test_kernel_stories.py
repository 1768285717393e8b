"""The record of kernels on its way through shards, reruns and the history, to `--kernel`."""

import contextlib
import re
import shlex
from pathlib import Path

import pytest

from tests.oracle.kernels import kernels_of
from tests.oracle.simulator import NO_INTERRUPTION
from tests.oracle.steps import changes, gate, merges, upkeep
from tests.oracle.stories import parse, replay
from tests.oracle.team import Team
from tests.oracle.truth.runs import Diary, Settings
from tests.oracle.workplace import remove, write
from tests.support import Folder, entries

OPS, LAYERS, FFT = "test_ops.py", "inductor/test_layers.py", "test_fft.py"
STORIES = [
    "team(record=True); run(); change_operators(ops='erf'); run_kernel()",
    "team(record=True, suite='distributed'); run(); add_tests(number=6); run_kernel()",
    "team(record=True); change_tests(deed='crashes'); run(jobs=2); repair(cause='package');"
    "run_kernel(jobs=2)",
    "team(record=True); list_by_hand(what='dtype'); run(); record_history(); toggle_operator();"
    "run_kernel(compare='history')",
]


@pytest.fixture
def team():
    with contextlib.closing(Team(Settings(record=True))) as team:
        yield team


def torchgate(team, *words, interruption=NO_INTERRUPTION):
    team.install(team.world)
    team.simulator.prepare(Diary(), interruption)
    done = team.torchgate(*words)
    print(done.out, done.err)
    return done


def ran(team):
    return {key.id for key in team.simulator.diary.attempts}


def started(team):
    return {key.file for key in team.simulator.diary.collected}


def callers(team, kernel):
    cases = team.world.cases.items()
    return {key.id for key, test in cases if f"aten::{kernel}" in kernels_of(test)}


def all_of(team, file):
    return {key.id for key in team.world.cases if key.file == file}


@pytest.mark.parametrize("text", STORIES)
def test_story(text):
    story = replay(*parse(text))
    assert story.violation is None, story.account
    assert "--kernel chose" in story.account


def test_only_the_callers_run_and_the_record_is_passed_on(team):
    gate.run(team)
    first = torchgate(team, "run", "default", "--kernel", "erfc")
    assert ran(team) == callers(team, "erfc")
    assert started(team) == {OPS}
    assert "--kernel chose 4 of 20 tests, by the record in test-results/default (from " in first.out
    assert "a record cannot see calls that bypass the dispatcher" in first.out
    assert first.out.endswith("PASS: 4 passed (narrowed: --kernel)\n")

    torchgate(team, "run", "default", "-k", "basic")
    torchgate(team, "run", "default", "--kernel", "erf")
    assert ran(team) == callers(team, "erf")


def test_the_record_outlasts_a_killed_run(team):
    gate.run(team)
    torchgate(team, "run", "default", "--kernel", "erf", interruption=("SIGKILL", 2))
    assert torchgate(team, "run", "default", "--kernel", "erf", "--resume").status == 0
    results = Folder(team.run_folder).results
    assert {row["id"] for row in results} == callers(team, "erf")


def test_a_resumed_run_records_all_of_its_tests(team):
    gate.run(team, signal="SIGKILL", after=9)
    gate.resume(team)
    torchgate(team, "run", "default", "--kernel", "erf")
    assert ran(team) == callers(team, "erf")


@pytest.mark.parametrize("baseline", ["artifacts", "merged"])
def test_the_records_of_shards_add_up(team, baseline):
    merges.run_shards(team, shards=2, planned=True, keep_merge=True)
    torchgate(team, "run", "default", "--kernel", "erf", "--baseline", baseline)
    assert ran(team) == callers(team, "erf")


def test_the_history_keeps_the_record_through_nights_without_one(team):
    gate.run(team)
    upkeep.record_history(team)
    remove("test-results")
    torchgate(team, "run", "default")
    torchgate(team, "history", "add", "test-results", "--history", "history.db")
    remove("test-results")
    done = torchgate(team, "run", "default", "--kernel", "erf", "--history", "history.db")
    assert ran(team) == callers(team, "erf")
    assert "by the record in history.db" in done.out


def test_a_narrowed_recording_vouches_only_for_its_own_tests(team):
    torchgate(team, "run", "default", "--record-kernels", "-k", "basic")
    torchgate(team, "run", "default", "--kernel", "erfc")
    unrecorded = {key.id for key in team.world.cases if "basic" not in key.id}
    assert ran(team) == callers(team, "erfc") | unrecorded


def test_an_edited_file_runs_whole(team):
    gate.run(team)
    changes.add_tests(team, file=1)
    done = torchgate(team, "run", "default", "--kernel", "erfc")
    assert ran(team) == callers(team, "erfc") | all_of(team, LAYERS)
    assert f"whole files, changed since: {LAYERS}" in done.out


def test_a_file_that_finds_other_tests_than_were_recorded_runs_whole(team):
    gate.run(team)
    changes.toggle_operator(team, cause="package")
    done = torchgate(team, "run", "default", "--kernel", "erfc")
    assert ran(team) == all_of(team, OPS)
    assert f"{OPS} ran whole: it has other tests than were recorded" in done.out


def test_a_test_that_the_table_skipped_runs_once_its_entry_is_gone(team):
    shift = f"{FFT}::TestFFT::test_shift"
    write("skiplists/t.yaml", entries(f"tests: ['{shift}']"))
    gate.run(team)
    torchgate(team, "run", "default", "--kernel", "erfc")
    assert started(team) == {OPS}
    Path("skiplists/t.yaml").unlink()
    torchgate(team, "run", "default", "--kernel", "erfc")
    assert ran(team) == callers(team, "erfc") | {shift}


def test_a_failure_that_never_reaches_the_kernel_runs_only_until_it_is_listed(team):
    changes.change_operators(team, ops="add erfc")
    gate.run(team)
    torchgate(team, "run", "default", "--kernel", "erfc")
    assert ran(team) == callers(team, "erfc") | callers(team, "add")

    write("skiplists/t.yaml", entries("ops: [add, erfc], expect: fail"))
    torchgate(team, "run", "default", "--kernel", "erfc")
    assert ran(team) == callers(team, "erfc")

    changes.repair(team, cause="package")
    done = torchgate(team, "probe", "default", "--kernel", "erfc")
    assert ran(team) == callers(team, "erfc")
    assert done.out.endswith("PROBED: 4 fixed\n")


def test_a_rerun_adds_to_a_run_that_kernel_narrowed(team):
    gate.run(team)
    changes.change_tests(team, test=4, cause="package")
    assert torchgate(team, "run", "default", "--kernel", "erfc").status == 1
    done = torchgate(team, "run", "--rerun", team.run_folder)
    assert len(ran(team)) == 1
    assert done.out.endswith("FAIL: 1 regression (narrowed: --kernel)\n")


def test_a_part_of_a_suite_uses_the_record_that_its_parent_asks_for(team):
    suites = f"default: {{record_kernels: true}}, quick: {{part_of: default, files: [{FFT}]}}"
    write("skiplists/suites.yaml", f"version: 1\nsuites: {{{suites}}}\n")
    torchgate(team, "run", "default")
    torchgate(team, "run", "quick", "--kernel", "erf")
    assert ran(team) == callers(team, "erf") & all_of(team, FFT)


def test_the_command_for_a_suspect_runs_its_tests_and_keeps_the_night():
    with contextlib.closing(Team(Settings(is_big=True, record=True))) as team:
        gate.run(team)
        changes.change_operators(team, ops="sin")
        red = torchgate(team, "run", "default")
        assert "aten::sin: called by all 10 tests that newly fail, and by no other" in red.out
        [command] = re.findall(r"run default --kernel .*", red.out)
        torchgate(team, *shlex.split(command))
        assert all_of(team, OPS) >= ran(team) >= callers(team, "sin")
        assert Folder(team.run_folder).report["narrowed"] == []


def test_no_record_is_an_error(team):
    done = torchgate(team, "run", "default", "--kernel", "erf")
    assert done.status == 2
    assert "run the suite once with --record-kernels" in done.err


def test_the_record_of_other_machines_is_no_record(team):
    gate.run(team)
    changes.change_build(team, what="arch")
    done = torchgate(team, "run", "default", "--kernel", "erf")
    assert done.status == 2
    assert "--kernel needs a record of default on cpu aarch64" in done.err


def test_each_release_keeps_its_own_record_in_the_history(team):
    for to in (1, -1):
        gate.run(team)
        upkeep.record_history(team)
        changes.change_build(team, what="release", to=to)
    remove(Path("test-results"))
    done = torchgate(team, "run", "default", "--kernel", "erf", "--history", "history.db")
    assert "--kernel chose 9 of 20 tests" in done.out


def test_a_record_under_other_switches_is_an_error(team):
    gate.run(team)
    suites = "default: {env: {PYTORCH_TEST_WITH_SLOW: '1'}}"
    write("skiplists/suites.yaml", f"version: 1\nsuites: {{{suites}}}\n")
    done = torchgate(team, "run", "default", "--kernel", "erf")
    assert done.status == 2
    assert "because PYTORCH_TEST_WITH_SLOW is 1, and was unset" in done.err


def test_an_unknown_name_is_an_error_before_any_test_runs(team):
    gate.run(team)
    done = torchgate(team, "run", "default", "--kernel", "erf", "ad")
    assert done.status == 2
    assert "--kernel ad: no test in the record calls it; did you mean aten::add?" in done.err
    assert not started(team)


def test_a_record_does_not_hold_once_the_suite_sets_another_variable(team):
    gate.run(team)
    write("skiplists/suites.yaml", "version: 1\nsuites: {default: {env: {RUN_SLOW: '1'}}}\n")
    refused = team.torchgate("run", "default", "--kernel", "erf")
    assert refused.status == 2
    assert "RUN_SLOW" in refused.err
