"""Stories in which a run once passed without what it owed, with the exit status of each verdict."""

import contextlib
import json
import re
import sys
from dataclasses import replace

import pytest

from tests.oracle.simulator import NO_INTERRUPTION
from tests.oracle.steps import by_hand, changes, gate
from tests.oracle.stories import parse, replay
from tests.oracle.team import Team
from tests.oracle.truth.runs import Diary, Settings
from tests.oracle.workplace import write

FLAGS = re.MULTILINE | re.DOTALL
STORIES = {
    "tests that a release renames and breaks are not listed for the release before it": (
        "team(); change_tests(); run(); add(); change_build(what='release');"
        "work_on_failure(how='class'); work_on_failure(how='fails', group='cls'); run();"
        "add()",
        [1, 1],
    ),
    "a few failures get one entry for their file, and not a wider one and some names": (
        "team(); add_tests(); add_tests(number=6); add_tests(number=6);"
        "change_operators(dtypes='float64', files='0'); run(); add()",
        [1],
    ),
    "a listed test with another error in a shared file gets its whole lead-in": (
        "team(); run(); change_tests(group='dtype'); run(); add(); slow_down();"
        "change_tests(deed='fails without its neighbour', group='cls', error='not close');"
        "run(jobs=2)",
        [0, 1, 1],
    ),
    "a lost test returns under a new name after a night that left its file out": (
        "team(); run(); lose_tests(file=1, by_skipping=True, where='arch'); run();"
        "rename(what='class', file=1, test=4); change_build(what='arch');"
        "run(narrowing='dtype'); run(); run()",
        [0, 0, 0, 0, 0],
    ),
    "a file that lacked memory at first is no test that ran": (
        "team(); list_by_hand(what='every file');"
        "change_file(fault='runs out of memory at import beside another worker'); run(jobs=3)",
        [3],
    ),
    "a rerun that starts a file over leaves the stopped run's crowded failures aside": (
        "team(platform='cuda', max_recovered=1);"
        "change_tests(deed='fails obscurely on a shared accelerator', group='cls');"
        "run(signal='SIGINT', after=5, jobs=2); rerun(jobs=2)",
        [3, 0],
    ),
    "the history takes in the retries of a night that was stopped before them": (
        "team(); change_tests(deed='flakes'); run(signal='SIGINT', after=20);"
        "record_history(); resume(); record_history()",
        [1, 0],
    ),
    "prune leaves each backend of a family with no run as it is": (
        "team(suite='distributed'); run(); record_history(); change_build(what='python');"
        "change_tests(where='last', test=8); run(); change_build(what='python');"
        "run(compare='history'); add(nights=2); drop_entries(); list_by_hand(test=8); prune()",
        [0, 1, 1],
    ),
    "a resumed test is tried after the one before it, which was set aside": (
        "team(); lose_tests(file=1, by_skipping=True, number=6);"
        "add_tests(file=1, error='memory', number=6, deed='fails');"
        "run(signal='SIGINT', after=14, jobs=2); resume()",
        [3, 1],
    ),
    "a new family does not report a loss that its nearest family has accepted": (
        "team(); run(); lose_tests(number=7); run_shards(keep_merge=True, compare='baseline');"
        "accept_losses(); change_build(what='arch'); run()",
        [0, 0, 0, 3, 0],
    ),
    "a rerun tries a test that is no longer skipped after the tests before it": (
        "team(); change_tests(deed='fails without its neighbour', test=3); list_by_hand(test=3);"
        "run(); unlist_by_hand(); rerun()",
        [0, 0],
    ),
    "prune keeps one line for an entry that it narrows, beside a new `pass` line": (
        'team(); change_tests(deed="passes against PyTorch\'s expectation"); run();'
        "change_build(what='release'); run(narrowing='include', file=1);"
        "list_by_hand(when='pythons'); prune(nights=2)",
        [1, 0],
    ),
    "a hang that only the retry of its file shows is confirmed with the device to itself": (
        "team(platform='cuda'); slow_down(); run(); change_file(file=1, fault='crashes at exit');"
        "change_tests(deed='hangs after its neighbour', file=1, test=11); run(jobs=3)",
        [0, 1],
    ),
    "a loss that was accepted stays so when its file is renamed, and when its count follows": (
        "team(); run(); lose_tests(number=7, by_skipping=True); run_pull_request(new_only=False);"
        "accept_losses(); rename(what='file'); run(); run(); add(); run()",
        [0, 3, 0, 0, 0],
    ),
    "a narrowed run does not hide that a listed file has failed once in another way": (
        "team(strict=True); change_file(fault='leaks'); run(); add();"
        "change_file(fault='fails at its first import'); run(narrowing='keyword')",
        [1, 1],
    ),
    "a lost test follows its renamed file through a run that is stopped": (
        "team(); run(); lose_tests(); run(); rename(what='file'); run(signal='SIGINT'); rerun()",
        [0, 0, 3, 0],
    ),
    "a crash in a shared file is forgiven only after all of the tests before it": (
        "team(retries=0); slow_down(); change_tests(deed='crashes once', test=7); run(jobs=2)",
        [0],
    ),
    "a rerun in the history does not take the place of the last whole night": (
        "team(); change_tests(); change_tests(file=2); run(); record_history();"
        "work_on_failure(how='file'); rerun(); record_history(); run(compare='history')",
        [1, 1, 1],
    ),
    "--new-only does not take tests that are renamed and then skipped for an old loss": (
        "team(); run(); rename(what='class', file=1);"
        "change_tests(deed='skips', group='cls', file=1); run_pull_request()",
        [0, 3],
    ),
    "--new-only lets through a loss that the baseline has without knowing of it": (
        "team(); run(); lose_tests(number=6); run_shards(); run();"
        "report(compare='baseline', new_only=True)",
        [0, 0, 0, 0, 3, 0],
    ),
    "an import that fails only once is no excuse for a file without tests": (
        "team(); run(); lose_tests(number=12); change_file(fault='fails at its first import');"
        "run()",
        [0, 1],
    ),
    "a file with backends that always crashes at exit comes to an end under --warm": (
        "team(suite='distributed', warm=True); change_file(fault='crashes at exit'); run()",
        [1],
    ),
    "a failure beside other workers counts, although only a rerun comes to try it alone": (
        "team(platform='cuda', retries=1, strict=True);"
        "change_file(file=1, fault='fails at its first import');"
        "run(signal='SIGINT', after=17, jobs=2); rerun(jobs=2)",
        [3, 1],
    ),
    "an entry by dtype is not written beside the names that it was meant to replace": (
        "team(); lose_tests(number=3); change_tests(group='dtype', test=1);"
        "change_tests(group='cls', file=2); run(); add()",
        [1],
    ),
    "the old line of a renamed test stays for another machine, although it names a backend": (
        "team(suite='distributed'); change_tests(); run(); add(); change_build(what='arch'); run();"
        "add(); rename(what='class'); run(); add()",
        [1, 0, 1],
    ),
    "a line for one family's failure does not win over another family's entry by dtype": (
        "team(); change_tests(group='cls'); run(); change_build(what='arch');"
        "change_tests(group='check', error='a name', test=9); run(); change_build(what='release');"
        "repair(); run(narrowing='op'); add(nights=3)",
        [1, 1, 0],
    ),
    "the recovered results of two nights do not add up to a reason for listing one flake": (
        "team(); change_tests(deed='flakes', group='cls'); run(); change_tests(deed='passes');"
        "run(); add(nights=2)",
        [0, 0],
    ),
    "a narrowed run does not lack a renamed test just because an older night did": (
        "team(); change_tests(); run(); rename(what='class'); repair(); change_tests(); run();"
        "change_build(what='arch'); run(); change_build(what='arch', to=-1);"
        "run(narrowing='dtype'); list_by_hand(expect='flaky', what='ops'); prune(nights=2)",
        [1, 1, 1, 0],
    ),
    "a part is forgiven what the nightly has too, and nothing else": (
        "team(); change_tests(); run(); run_part(); run_part(narrowing='keyword');"
        "change_tests(file=2); run_part(narrowing='op'); run_part(narrowing='dtype')",
        [1, 0, 0, 1, 1],
    ),
    "a part notices the loss of its own tests": (
        "team(); run(); lose_tests(by_skipping=True, number=20); run_part(); run_part(file=1)",
        [0, 3, 0],
    ),
    "a count follows a file that is renamed twice": (
        "team(); run(); add(); change_tests(); run(); rename(what='file'); run();"
        "rename(what='file'); run(); repair(); run(); report()",
        [0, 1, 1, 1, 0, 0],
    ),
    "a run keeps a rename that only the history has shown": (
        "team(); run(); record_history(); add(); rename(what='file'); run(compare='history');"
        "record_history(); run(compare='history'); report(); add(); move_to_new_machine(); run()",
        [0, 0, 0, 0, 0],
    ),
    "a whole run does not speak for a line that does not apply to it": (
        "team(); run(); change_build(what='release'); run(narrowing='dtype');"
        "list_by_hand(expect='flaky', what='ops', when='release'); prune(nights=2)",
        [0, 0],
    ),
    "a lost test that returns under a new name is lost no more": (
        "team(); run(); change_file(); run(); rename(); repair(); run()",
        [0, 3, 0],
    ),
    "what an earlier release did under one backend says nothing of another": (
        "team(suite='distributed'); run(); add(); change_tests(where='first');"
        "change_build(what='release'); run(); change_tests(group='cls'); run(); add()",
        [0, 1, 1],
    ),
    "prune expects a pass only on the machines that have shown one": (
        "team(); list_by_hand(expect='fail', what='class', when='archs', file=1);"
        'change_tests(deed="passes against PyTorch\'s expectation", file=1); run(); prune()',
        [1],
    ),
    "a crash at exit does not excuse a file that has no tests left": (
        "team(); run(); change_file(file=2, fault='crashes at exit'); lose_tests(file=2, number=6);"
        "run()",
        [0, 1],
    ),
    "a lost test that the table then skips by its dtype is lost no more": (
        "team(); run(); lose_tests(by_skipping=True, number=5); run(); record_history();"
        "list_by_hand(what='dtype'); run(compare='history')",
        [0, 0, 0],
    ),
    "the history follows a renamed file of which the table skips half": (
        "team(); run(); record_history(); change_tests(); work_on_failure(how='file');"
        "list_by_hand(what='dtype'); run(); record_history(); run(compare='history')",
        [0, 0, 0],
    ),
    "--new-only does not forgive a renamed test, although PyTorch expects it to fail": (
        "team(); list_by_hand(expect='pass', what='dtype');"
        "change_tests(deed='fails as PyTorch expects'); run(); rename(what='class');"
        "run_pull_request()",
        [1, 1],
    ),
    "the entry for a failure that PyTorch expects allows no other failure": (
        "team(); list_by_hand(expect='pass', what='dtype');"
        "change_tests(deed='fails as PyTorch expects'); run(); add(); run(); change_tests(); run()",
        [1, 0, 1],
    ),
    "the history follows a file that was renamed next to a narrowed night": (
        "team(); run(); record_history(); rename(what='file'); run(narrowing='dtype');"
        "record_history(); run(compare='history'); record_history(); run(compare='history')",
        [0, 0, 0, 0],
    ),
    "an import that fails under a later backend is no crash at the exit of the one before": (
        "team(suite='distributed'); change_file(fault='fails at import', where='last'); run();"
        "add(); report()",
        [1, 3],
    ),
    "a rename is remembered while the old name has a count, although the new one has one too": (
        "team(); run(); add(); rename(what='file'); run_shards(keep_merge=True); add();"
        "run(); run()",
        [0, 0, 0, 3, 0, 0],
    ),
    "a skipped test makes up for no lost one, although a narrowed baseline lies between": (
        "team(); list_by_hand(); run(); lose_tests(number=6);"
        "run(compare='baseline', narrowing='include', file=1); run(compare='baseline')",
        [0, 0, 3],
    ),
    "a file's problem stands in a report for as long as the table does not skip that file": (
        "team(suite='distributed'); change_file(fault='crashes at exit'); run(); add(); report();"
        "list_by_hand(what='file'); report(); list_by_hand(file=1); report()",
        [1, 3, 0, 3],
    ),
    "add lists no operator on the word of a whole run that lacks its tests": (
        "team(); change_tests(group='dtype'); run(); work_on_failure(failure=2);"
        "work_on_failure(failure=4); rerun(); change_file(); run(); add(nights=2)",
        [1, 1, 3],
    ),
    "a test that was renamed before a night with half of its file is not lost": (
        "team(); run(); record_history(); rename(test=1);"
        "run_shards(planned=True, mishap='lost'); record_history(); lose_tests();"
        "run(compare='history')",
        [0, 0, 3, 0],
    ),
    "--new-only does not forgive an XPASS that was only recovered in the baseline": (
        "team(); change_tests(deed='flakes'); run(); work_on_failure();"
        "list_by_hand(expect='fail'); run_pull_request()",
        [0, 1],
    ),
    "a test that was renamed before a night with a lost shard is not lost": (
        "team(suite='distributed'); run(); record_history(); rename();"
        "run_shards(shards=3, mishap='lost'); record_history(); run(compare='history')",
        [0, 0, 0, 3, 0],
    ),
    "the history follows a renamed file on every later night, and knows what it has lost": (
        "team(); run(); record_history(); rename(what='file');"
        "run(compare='history'); record_history(); move_to_new_machine(); run(compare='history');"
        "lose_tests(number=3); run(); record_history(); lose_tests(number=3);"
        "move_to_new_machine(); run(compare='history')",
        [0, 0, 0, 0, 3],
    ),
    "a new family's first counts accept no loss in a file that -k does not match": (
        "team(); run(); record_history(); change_build(what='python');"
        "lose_tests(number=6); run(compare='history'); record_history();"
        "accept_losses(keyword='layers');"
        "move_to_new_machine(); run(compare='history')",
        [0, 3, 3],
    ),
    "a new family's first counts accept no loss in a file that their run left out": (
        "team(); change_file(fault='leaks', file=2); run();"
        "change_build(what='python'); lose_tests(number=6); rerun(); add(); run()",
        [1, 1, 3],
    ),
    "--new-only does not forgive a new `fail` line for a file that works": (
        "team(); run(); list_by_hand(expect='fail', what='file');run_pull_request()",
        [0, 1],
    ),
    "the first counts tell the history that a renamed file is not lost": (
        "team(); run(); record_history(); rename(what='file'); run();"
        "record_history(); add(); run(compare='history')",
        [0, 0, 0],
    ),
    "a small loss stays small, although the baseline saw only a part of the file": (
        "team(); run(narrowing='dtype'); lose_tests(by_skipping=True);run(compare='baseline')",
        [0, 0],
    ),
    "the check in order waits for a neighbour that needs the machine to itself": (
        "team(); run();"
        "change_tests(deed='runs out of memory beside another worker', test=11, group='dtype');"
        "change_tests(group='op', deed='crashes after its neighbour'); run(jobs=2)",
        [0, 1],
    ),
    "what the history knew outlasts a kill, although the resume does not name the history": (
        "team(); run(); record_history(); move_to_new_machine();"
        "delete(what='file'); run(signal='SIGKILL', compare='history'); resume()",
        [0, -9, 3],
    ),
    "a rerun leaves alone the variant that it does not owe": (
        "team(suite='distributed'); change_tests(where='last', deed='flakes', test=8);"
        "list_by_hand(test=8, expect='fail'); run(); rerun()",
        [1, 1],
    ),
    "a file that exits at import stays lost until it is repaired": (
        "team(); run(); change_file(); run(); run(); repair(); run()",
        [0, 3, 3, 0],
    ),
    "a new machine knows the counts, and only add --losses accepts the loss": (
        "team(); run(); add(); change_file(); move_to_new_machine(); run(); add();"
        "run(); accept_losses(); move_to_new_machine(); run()",
        [0, 3, 3, 0],
    ),
    "narrowed and killed runs hand on what their folder knew": (
        "team(); run(); run(narrowing='include', file=1); run(signal='SIGKILL');"
        "change_file(); run()",
        [0, 0, -9, 3],
    ),
    "a loss survives a stop and its resumption": (
        "team(); run(); change_file(); run(signal='SIGINT'); resume(); rerun()",
        [0, 3, 3, 3],
    ),
    "--op finds an operator that a backend has gained": (
        "team(); toggle_operator(); run(); toggle_operator(); run(narrowing='op')",
        [0, 1],
    ),
    "--new-only refuses to replace its baseline": (
        "team(); change_tests(); run(); run_over_own_baseline()",
        [1, 2],
    ),
    "a listed teardown error stays listed, whichever of the file's tests run": (
        "team(); change_file(fault='leaks'); run(); add(); run(jobs=3);"
        "run(narrowing='keyword'); prune(); run_shards(shards=3, planned=True)",
        [1, 0, 0, 0, 0, 0, 0],
    ),
}


@pytest.mark.parametrize("name", STORIES)
def test_story(name):
    text, statuses = STORIES[name]
    story = replay(*parse(text))
    assert story.violation is None, story.account
    verdicts = re.findall(r"^\$ torchgate (?:run|report) .*?\(exit (-?\d+)\)", story.account, FLAGS)
    assert list(map(int, verdicts)) == statuses, story.account


def test_a_problem_stands_until_its_file_has_run():
    """The stored problem is put there, since only a failure that comes and goes can cause it."""
    with contextlib.closing(Team(Settings(suite="distributed"))) as team:
        gate.run(team)
        path, file = team.run_folder / "report.json", team.world.files[0].name
        stored = json.loads(path.read_text())
        problem = {"kind": "backends left", "subject": file, "what": f"{file} has backends left"}
        stored["runs"][0]["problems"] = [problem]
        path.write_text(json.dumps(stored))

        stopped = launch(team, "--rerun", team.run_folder, interruption=("SIGINT", 0))
        assert (stopped.status, "has backends left" in stopped.out) == (3, True)
        assert "go on with --rerun" in stopped.out
        finished = launch(team, "--rerun", team.run_folder)
        assert (finished.status, "distributed: 1 file" in finished.out) == (0, True)


def test_a_rerun_owes_a_file_that_has_lost_its_tests():
    with contextlib.closing(Team(Settings())) as team:
        gate.run(team)
        changes.change_file(team)
        changes.change_tests(team, file=1)
        gate.run(team)
        changes.change_tests(team, file=1, deed="passes")
        team.install(team.world)
        assert launch(team, "--rerun", team.run_folder).status == 3
        changes.repair(team)
        team.install(team.world)
        assert launch(team, "--rerun", team.run_folder).status == 0


def test_repro_names_another_processor():
    with contextlib.closing(Team(Settings())) as team:
        gate.run(team)
        path = team.run_folder / "report.json"
        stored = json.loads(path.read_text())
        stored["runs"][0]["hardware"] = {"cpu_capability": "NO AVX", "driver": "6.8.5"}
        path.write_text(json.dumps(stored))
        words = (team.run_folder, "test_shift", "--print", "--python", sys.executable)
        differences = team.torchgate("repro", *words).err
        assert re.search(r"CPU capability +NO AVX", differences)
        assert re.search(r"driver +6\.8\.5", differences)


def launch(team, *words, interruption=NO_INTERRUPTION):
    team.simulator.prepare(team.in_folder.diary.copy(), interruption)
    return team.torchgate("run", *words)


def test_what_is_known_of_a_file_does_not_outlast_the_flags_of_its_suite():
    with contextlib.closing(Team(Settings())) as team:
        gate.run(team)
        run = ("run", "default", "--op", "erf", "--dry-run")
        assert "test_layers.py (not started" in team.torchgate(*run).out
        write(
            "skiplists/suites.yaml", "version: 1\nsuites: {default: {pytest_flags: --showlocals}}"
        )
        done = team.torchgate(*run)
        assert done.status == 0 and "not started" not in done.out


def test_a_rerun_keeps_the_facts_that_only_the_team_knows():
    with contextlib.closing(Team(Settings())) as team:
        write("skiplists/suites.yaml", "version: 1\nfacts: {blas: [mkl, openblas]}\n")
        changes.change_tests(team, deed="flakes")
        team.install(team.world)
        team.simulator.prepare(Diary())
        assert team.torchgate("run", "default", "--retries", 0, "--fact", "blas=mkl").status == 1
        assert team.torchgate("run", "--rerun", team.run_folder).status == 0
        assert team.torchgate("report", team.run_folder).status == 0


def test_a_run_refuses_a_plan_with_a_file_that_it_would_leave_out():
    with contextlib.closing(Team(Settings())) as team:
        on_request = replace(team.world.file("test_fft.py"), name="test_quantization.py")
        team.install(team.world.with_file("test_fft.py", on_request))
        team.simulator.prepare(Diary())
        include = ("--include", "test_quantization", "test_ops")
        assert team.torchgate("plan", "default", *include, "--shards", 1).status == 0
        refused = team.torchgate("run", "default", "--plan", "plan.json")
        assert refused.status == 2
        assert "the plan has test_quantization.py" in refused.err
        assert team.torchgate("run", "default", "--plan", "plan.json", *include).status == 0


def test_add_writes_no_second_flaky_line_for_a_file_that_fails_at_import():
    with contextlib.closing(Team(Settings())) as team:
        changes.change_file(team, fault="fails at import")
        gate.run(team)
        by_hand.list_by_hand(team, expect="flaky", what="file")
        done = team.torchgate("add", team.run_folder)
        assert "change skiplists/by-hand.yaml:3 to `expect: fail`" in done.out
        assert "expect: flaky" not in done.out
