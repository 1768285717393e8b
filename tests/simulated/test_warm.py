"""`--warm`, with a stand-in for torch that reads FAKE_TORCH as it is imported."""

import json

import pytest

from tests.support import processes_in, write

LOOKS_AROUND = """
    import sys
    IS_WARM = "torch" in sys.modules
    import atexit, json, multiprocessing, os, re, signal, tempfile, time
    from light import tell

    def view():
        private = re.compile(r"(torchgate-|/tg[0-9a-f]{4}\\b).*")
        named = {k: private.sub("", v) for k, v in os.environ.items() if "TREE" not in k}
        del named["TORCHGATE_SHORTCUTS"]
        handlers = [str(signal.getsignal(number)) for number in signal.valid_signals()]
        streams = [os.readlink(f"/proc/self/fd/{n}").partition("#")[0] for n in (0, 1, 2)]
        streams = [private.sub("", stream) for stream in streams]
        path = [entry for entry in sys.path if "torchgate-" not in entry]
        own_tmp = tempfile.gettempdir() == os.environ["TMPDIR"]
        flags = list(sys.flags)
        return [sys.argv[0], flags, named, os.getcwd(), handlers, streams, path, own_tmp]

    def rank(how):
        tell(json.dumps([IS_WARM, view()]))
        if how == "waits":
            signal.signal(signal.SIGUSR1, lambda *_: sys.exit(9))
            open(f"{os.environ['TMPDIR']}/ready", "w").close()
            time.sleep(60)
        os.abort() if how == "aborts" else sys.exit(7)

    def test_sees():
        atexit.register(tell, json.dumps([IS_WARM, "at exit", __name__]))
        tell(json.dumps([IS_WARM, view()]))

    def test_ranks():
        os.environ["FOR_THE_RANK"] = "1"
        codes = []
        for how in ("exits", "aborts", "waits"):
            process = multiprocessing.get_context("spawn").Process(target=rank, args=[how])
            process.start()
            while how == "waits" and not os.path.exists(f"{os.environ['TMPDIR']}/ready"):
                time.sleep(0.01)
            how == "waits" and os.kill(process.pid, signal.SIGUSR1)
            process.join()
            codes.append(process.exitcode)
        assert codes == [7, -signal.SIGABRT, 9]
"""
TELLS_WARMTH = """
    import sys
    IS_WARM = "torch" in sys.modules
    import os, time, pytest
    from light import first_time, tell
"""


def told(fake):
    path = fake.folder / "state/told"
    lines = path.read_text().splitlines()
    path.unlink()
    return lines


def run_warm(fake, body, *options, name="test_x.py", **variables):
    fake.add_tests(name, TELLS_WARMTH + body)
    return fake.run("run", "default", "--include", name, "--warm", *options, **variables)


@pytest.mark.slow
def test_a_warm_process_and_its_ranks_see_what_cold_ones_do(fake):
    fake.add_tests("test_look.py", LOOKS_AROUND)
    views = {}
    for warm in ([], ["--warm"]):
        assert fake.run("run", "default", "--include", "test_look", *warm).status == 0
        lines = [json.loads(line) for line in told(fake)]
        assert [line.pop(0) for line in lines] == [bool(warm)] * 5
        assert fake.results("test-results/default").report["runs"][0]["warm"] is bool(warm)
        views[bool(warm)] = lines
    assert views[True] == views[False]


@pytest.mark.slow
def test_crashes_and_hangs_end_as_they_do_cold(fake):
    body = """
    def test_crashes(): os.abort()
    def test_hangs(): time.sleep(600)
    def test_after(): assert IS_WARM
    """
    done = run_warm(fake, body, "--timeout", 1, "--retries", 0)
    run = fake.results("test-results/default")
    assert done.last_line.startswith("FAIL: 2 regressions")
    assert run.message("test_crashes").startswith("crash (SIGABRT)")
    assert "in test_hangs" in run.message("test_hangs") and "relay.py" not in run.message(
        "test_hangs"
    )
    assert [a.get("warm") for a in run.find("test_hangs")["attempts"]] == [True, None]
    assert processes_in(fake.tree) == []


@pytest.mark.slow
def test_warmth_alone_makes_no_regression(fake):
    done = run_warm(fake, "\n    def test_x(): assert not IS_WARM", "--retries", 0)
    assert done.status == 0
    assert "1 x fails only with a warm start: " in done.out


def test_a_file_with_too_many_results_that_fail_warm_runs_again_cold(fake):
    fake.write("skiplists/suites.yaml", "version: 1\ndefaults: {max_recovered: 0}")
    done = run_warm(fake, "\n    def test_x(): assert not IS_WARM", "--retries", 0)
    assert done.status == 0
    assert "ran it again whole, without a warm start" in done.out


@pytest.mark.slow
def test_a_polluter_is_not_taken_for_warmth(fake):
    fake.write("skiplists/suites.yaml", "version: 1\ndefaults: {max_recovered: 0}")
    body = """
    def test_a(): os.environ["SPOILT"] = "1"
    def test_b(): assert "SPOILT" not in os.environ
    """
    assert run_warm(fake, body).status == 1


def test_a_file_that_sets_what_torch_reads_at_import_runs_cold(fake):
    body = """
    os.environ["FAKE_TORCH"] = "9"
    import torch
    def test_x(): assert torch.__version__ == "9"
    """
    done = run_warm(fake, body)
    assert fake.results("test-results/default").outcomes("test_x") == ["passed"]
    assert "test_x.py ran cold: it sets FAKE_TORCH, which torch reads at import" in done.out


def test_so_does_a_rank_for_which_it_is_set_later(fake):
    body = """
    def rank():
        import torch
        tell(torch.__version__)

    @pytest.mark.parametrize("version", "12")
    def test_x(version):
        import multiprocessing
        os.environ["FAKE_TORCH"] = version
        process = multiprocessing.get_context("spawn").Process(target=rank)
        process.start(), process.join()
    """
    done = run_warm(fake, body)
    assert told(fake) == ["1", "2"]
    assert done.out.count("FAKE_TORCH, which torch reads at import, has another value") == 1


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("import _thread, time; _thread.start_new_thread(time.sleep, (60,))", "starts a thread"),
        ("driver = open('/dev/zero')", "keeps /dev/zero open"),
        ("cuda.is_initialized = lambda: True", "starts the cuda runtime"),
    ],
)
def test_a_process_that_is_not_safe_to_fork_never_is(fake, line, why):
    torch = fake.tree / "site/torch/__init__.py"
    write(torch, f"{torch.read_text()}\n{line}")
    done = run_warm(fake, "\n    def test_x(): assert not IS_WARM")
    assert fake.results("test-results/default").outcomes("test_x") == ["passed"]
    assert done.out.count(f"nothing could start warm: importing torch {why}") == 1


def test_only_what_is_safe_is_imported_ahead(fake):
    write(
        fake.tree / "site/torch/_dynamo.py", "import torch; torch.cuda.is_initialized = lambda: 1"
    )
    done = run_warm(
        fake, "\n    def test_x(): assert IS_WARM and 'torch._dynamo' not in sys.modules"
    )
    assert fake.results("test-results/default").outcomes("test_x") == ["passed"]
    assert "importing torch._dynamo starts the cuda runtime" in done.out


def test_every_frame_below_a_warm_test_has_its_source(fake):
    test = """
    def test_x():
        import traceback
        assert IS_WARM
        assert all(frame.line for frame in traceback.extract_stack()[:4])
    """
    run_warm(fake, test)
    assert fake.results("test-results/default").outcomes("test_x") == ["passed"]


def test_a_file_that_looks_at_its_start_starts_cold(fake):
    done = run_warm(fake, "\n    def test_x(): assert not IS_WARM", name="test_multiprocessing.py")
    assert done.last_line.startswith("PASS: 1 passed (")
    assert "look at how processes start were started cold" in done.out


def test_a_teams_own_tests_start_warm_too(fake):
    fake.write("skiplists/suites.yaml", "version: 1\nsuites: {ours: {root: ../ours}}")
    fake.write("ours/test_x.py", "import sys\ndef test_x(): assert 'torch' in sys.modules")
    assert fake.run("run", "ours", "--warm").last_line == "PASS: 1 passed"
