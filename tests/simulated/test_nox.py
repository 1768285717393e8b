"""One nox command: its sessions, and the one verdict and page in which they end."""

import json
import shutil
import signal

import pytest

from runner.cli import main
from tests.support import ROOT, finish, interrupt, store_run, wait_until

SUITES = """
    version: 1
    suites:
      green: {files: test_green}
      red: {files: test_red}
      waits: {files: test_waits}
      refused: {files: test_misspelt}
      plan: {files: test_green}
"""
WAITS = """
    import os, pathlib, time

    def test_waits():
        pathlib.Path(os.environ["STATE"], "waiting").touch()
        time.sleep(0 if pathlib.Path(os.environ["STATE"], "go").exists() else 120)
"""


@pytest.fixture
def nox(fake):
    shutil.copy(ROOT / "docs/examples/noxfile.py", fake.folder)
    fake.write("ci/skiplists/suites.yaml", SUITES)
    fake.add_tests("test_red.py", "def test_x(): assert False")
    fake.add_tests("test_waits.py", WAITS)

    def start(sessions, *options):
        words = ["-s", *sessions.split(), "--", *fake.target, "--retries", 0, *options]
        return fake.start(*words, module="nox")

    return start


def shown(folder):
    """The verdict of a folder's report.json, and the one in the title of its page."""
    title = (folder / "report.html").read_text().partition("<title>")[2].partition("<")[0]
    return json.loads((folder / "report.json").read_text())["verdict"], title


@pytest.fixture
def earlier_pass(fake):
    out = fake.folder / "test-results"
    store_run(out / "green", {"test_green.py::test_a": "passed"}, started=1e9)
    table = ["--skiplists", fake.folder / "skiplists"]
    main(list(map(str, ["report", out, *table, "--out", out, "--html", out / "report.html"])))
    assert shown(out) == ("pass", "PASS: 1 passed")
    return out


def test_suites_end_in_one_verdict_that_the_other_sessions_take_to_green(fake, nox):
    store_run(fake.folder / "out/stale", {"test_old.py::test_a": "passed"})
    done = finish(nox("red green", "--out", "out"))
    assert done.out.splitlines()[-2:] == ["page: out/report.html", "FAIL: 1 regression"]
    assert "  green   PASS: 2 passed" in done.out
    assert shown(fake.folder / "out") == ("fail", "FAIL: 1 regression")
    assert [run["suite"] for run in fake.results("out").report["runs"]] == ["red", "green"]
    assert not (fake.folder / "out/junit.xml").exists()
    assert "Session green was successful" in done.err
    assert "uv binary" not in done.text
    assert "> cd " not in done.text

    shutil.rmtree(fake.folder / "out/stale")
    sessions = ["-s", "add", "--", "out", "--write"], ["-s", "report", "--", "out", "--out", "out"]
    added, judged = (finish(fake.start(*words, module="nox")) for words in sessions)
    assert "Wrote ci/skiplists/" in added.out
    assert judged.last_line == "PASS: 2 passed"
    assert fake.results("out").report["counts"]["xfail"] == 1
    assert shown(fake.folder / "out") == ("pass", "PASS: 2 passed")


@pytest.mark.parametrize(
    ("sessions", "options"),
    [("green misspelt", []), ("green", ["--rerun", "nowhere"])],
)
def test_a_refusal_leaves_no_earlier_pass(nox, earlier_pass, sessions, options):
    assert finish(nox(sessions, *options)).status != 0
    assert shown(earlier_pass) == ("incomplete", "INCOMPLETE")


def test_a_refused_suite_makes_the_merge_incomplete(fake, nox):
    done = finish(nox("green refused"))
    assert done.status == 1
    assert done.last_line == "INCOMPLETE: 1 problem"
    assert "the suite 'refused' has no verdict" in done.out
    assert shown(fake.folder / "test-results") == ("incomplete", "INCOMPLETE: 1 problem")


@pytest.mark.slow
def test_no_pass_shows_while_it_runs_and_an_interrupt_ends_in_a_merge(fake, nox, earlier_pass):
    process = nox("waits green")
    wait_until((fake.folder / "state/waiting").exists)
    assert shown(earlier_pass) == ("incomplete", "INCOMPLETE")  # This is what a kill would leave.
    process.send_signal(signal.SIGINT)
    assert "the suite 'green' has no verdict" in finish(process).out
    assert shown(earlier_pass) == ("incomplete", "INCOMPLETE: 1 missing, 2 problems")

    # The folder of `green` is older than the interrupted command, and from another build.
    (fake.folder / "state/go").touch()
    done = finish(nox("waits green", "--resume"))
    assert done.status == 0
    assert done.last_line == "PASS: 3 passed"


@pytest.mark.slow
@pytest.mark.parametrize("sessions", ["green red", "red green"])
def test_resume_keeps_a_whole_suite_only_until_its_command_has_finished(fake, nox, sessions):
    def ids():
        [[green], [red]] = [fake.results(out / name).report["runs"] for name in ("green", "red")]
        return {green["id"], red["id"]}

    out = fake.folder / "test-results"
    finish(nox(sessions, "--resume"))
    first_night = ids()
    interrupt(out / "red")
    finish(nox(sessions, "--resume"))
    assert ids() == first_night
    finish(nox(sessions, "--resume"))
    assert ids().isdisjoint(first_night)


def test_a_shard_keeps_its_page_and_a_suite_wins_over_a_command(fake, nox):
    done = finish(nox("plan", "--shard", "1/2"))
    assert done.out.splitlines()[-2] == "page: test-results/plan-1of2/report.html"
    assert [path.name for path in (fake.folder / "test-results").iterdir()] == ["plan-1of2"]
    verdict, title = shown(fake.folder / "test-results/plan-1of2")
    assert verdict == "pass"
    assert title.endswith("(narrowed: shard 1/2)")


def test_an_included_file_runs_once_and_another_tools_page_stays(fake, nox):
    theirs = fake.write("test-results/report.html", "<title>pytest</title>")
    done = finish(nox("green inductor", "--include", "test_green"))
    assert done.status == 0
    assert done.last_line == "PASS: 2 passed (narrowed: --include)"
    assert "Session inductor skipped" in done.err
    assert theirs.read_text() == "<title>pytest</title>"


@pytest.mark.slow
def test_a_rerun_after_a_fix_skips_the_green_suite_and_misses_no_named_one(fake, nox):
    finish(nox("green red"))
    fake.add_tests("test_red.py", "def test_x(): pass")
    done = finish(nox("green red", "--rerun", "test-results"))
    assert done.status == 0
    assert done.last_line == "PASS: 1 passed (narrowed: --rerun)"
    assert "Session green skipped" in done.err
    words = ["run", "red", "waits", "--rerun", "test-results", "--skiplists", "ci/skiplists"]
    assert "has no run of waits" in fake.run(*words).err


def test_an_included_file_is_planned_once(fake):
    fake.write("skiplists/suites.yaml", "version: 1\nsuites: {green: {files: test_green}}")
    words = ["plan", "green", "inductor", "--include", "test_green", "--pytorch", fake.tree]
    matrix = json.loads(fake.torchgate(*words).out)["include"]
    assert [row["suite"] for row in matrix] == ["green"]


@pytest.mark.parametrize(("sessions", "options"), [("--install-only", []), ("", ["--dry-run"])])
def test_what_runs_nothing_voids_nothing(nox, earlier_pass, sessions, options):
    assert finish(nox(f"green {sessions}", *options)).status == 0
    assert shown(earlier_pass) == ("pass", "PASS: 1 passed")


def test_a_noxfiles_own_session_keeps_its_name(fake):
    noxfile = """
        import nox
        from runner.sessions import add_sessions

        add_sessions()

        @nox.session(venv_backend="none")
        def add(session):
            print("their own")
    """
    fake.write("noxfile.py", noxfile)
    store_run(fake.folder / "run", {"a.py::test_a": "failed"})
    done = finish(fake.start("-s", "add", "report", "--", "run", module="nox"))
    assert done.out.startswith("their own")
    assert "-s torchgate -- add run --write" in done.out
    assert "-s repro -- run a.py::test_a" in done.out
    assert "Warning" not in done.err


@pytest.mark.slow
def test_a_label_names_the_build_of_each_night(fake, nox):
    finish(nox("green", "--label", "llvm-a1"))
    fake.add_tests("test_green.py", "def test_a(): pass\ndef test_b(): assert False\n")
    done = finish(nox("green", "--label", "llvm-b2"))
    assert "broke between llvm-a1 and llvm-b2" in done.out


@pytest.mark.slow
def test_a_search_needs_a_match_in_only_one_suite(fake, nox):
    assert finish(nox("red green", "-k", "test_a")).status == 0
    assert fake.results("test-results").report["verdict"] == "pass"
    assert fake.torchgate("report", "test-results", "--out", "again").status == 0
    assert fake.torchgate("report", "test-results/red", "--out", "again").status == 3


@pytest.mark.parametrize(
    ("search", "message"),
    [(("-k", "test_none"), "no test matches in any suite"), (("--op", "erf"), "matches no test")],
)
@pytest.mark.slow
def test_a_search_with_no_match_in_any_suite_leaves_no_pass(fake, nox, search, message):
    done = finish(nox("red green", *search))
    assert done.status == 1
    assert message in done.err
    for suite in ("red", "green"):
        assert fake.results(f"test-results/{suite}").report["verdict"] == "incomplete"
