"""A month in the life of a team. Each morning, the terminal and both pages must tell the truth."""

import contextlib

import pytest

from tests.oracle.nightly import ARM, INTEL, Nightly, each
from tests.oracle.workplace import Workplace
from tests.oracle.world import Deed


@pytest.fixture
def team():
    with contextlib.closing(Workplace()) as workplace:
        yield Nightly(workplace)
        print(*workplace.transcript[-200:], sep="\n")


@pytest.mark.slow
def test_after_a_month_the_table_holds_just_what_still_fails(team):
    bring_up(team)
    a_bad_night(team)
    a_flake(team)
    a_narrowed_run(team)
    a_fix_on_one_machine(team)
    a_lost_file(team)
    an_upgrade(team)
    team.lost_files[INTEL] = []
    team.night("PASS")
    a_failure_that_turns_out_to_be_a_flake(team)
    a_fix_on_the_other_machine(team)
    team.from_now_on("reduce", Deed.FLAKES, "not close", on=[INTEL])
    team.from_now_on("scan", Deed.FLAKES, "double", on=[ARM])
    last_morning = team.night("PASS")

    assert len(last_morning.records["add", INTEL]["marks"]) == 30
    assert "Notes" not in last_morning.report
    flakes = {("reduce", INTEL): "flaky", ("scan", ARM): "flaky"}
    assert team.table() == each("gemm", "fail") | flakes
    assert len(team.workplace.table.entries) == 3


def bring_up(team):
    team.from_now_on("fft", Deed.FAILS, "numbers")
    team.from_now_on("conv", Deed.FAILS, "half")
    team.from_now_on("mmap", Deed.CRASHES, on=[ARM])
    team.night("FAIL", each("fft conv", "regression") | {("mmap", ARM): "regression"})
    team.paste("accept:")
    assert team.table() == each("fft conv", "fail") | {("mmap", ARM): "skip"}
    morning = team.night("PASS", label="llvm-a1")
    assert morning.under("always failing") == {"fft", "conv"}


def a_bad_night(team):
    """One machine's device fails, and the team lists nothing."""
    victims = "add gemm sort load"
    team.from_now_on(victims, Deed.FAILS, "a session", on=[INTEL])
    morning = team.night("FAIL", each(victims, "regression", on=[INTEL]), label="llvm-b2")
    assert "broke between llvm-a1 and llvm-b2" in morning.report
    assert morning.under("broke") == set(victims.split())
    team.from_now_on(victims, Deed.PASSES)
    morning = team.night("PASS", label="llvm-c3")
    assert "fixed between llvm-b2 and llvm-c3" in morning.overview
    assert morning.under("fixed") == set(victims.split())


def a_flake(team):
    """It recovers once. Two nights later it fails every attempt, and is still only a flake."""
    team.from_now_on("reduce", Deed.FLAKES, "not close", on=[INTEL])
    team.night("PASS", {("reduce", INTEL): "recovered"})
    team.from_now_on("reduce", Deed.PASSES)
    team.night("PASS")
    team.from_now_on("reduce", Deed.FAILS, "not close", on=[INTEL])
    morning = team.night("FAIL", {("reduce", INTEL): "regression"})
    assert morning.under("flaky") == {"reduce"}
    team.paste("accept:")
    assert team.table()["reduce", INTEL] == "flaky"
    team.from_now_on("reduce", Deed.PASSES)


def a_narrowed_run(team):
    before = team.night("PASS")
    after = team.night("PASS", keyword="sort")
    assert "(narrowed: -k)" in after.verdict
    for place, record in before.records.items():
        assert after.records[place]["trend"] == record["trend"]


def a_fix_on_one_machine(team):
    team.from_now_on("conv", Deed.PASSES, on=[INTEL])
    team.night("FAIL", {("conv", INTEL): "xpass"})
    expected = team.table()
    del expected["conv", INTEL]
    team.paste("because it still fails on aarch64", "--write")
    assert team.table() == expected
    team.quiet_nights(4)


def a_lost_file(team):
    """It stays lost for a night, and then the team accepts the loss."""
    team.lost_files[INTEL] = ["test_io.py"]
    for _ in range(2):
        morning = team.night("INCOMPLETE")
        assert "test_io.py in x86_64 ran 3 tests before and runs 0 now" in morning.report
    team.paste("accept them:")
    team.night("PASS")


def an_upgrade(team):
    """The new release breaks one test, and fixes a failure and a crash."""
    old_table = team.table()
    team.release = "2.13"
    team.from_now_on("gemm", Deed.FAILS, "a name")
    team.from_now_on("fft mmap", Deed.PASSES)
    morning = team.night("FAIL", each("gemm", "regression") | each("fft", "xpass"))
    assert "broke between 2.12.0.dev17 and 2.13.0.dev18" in morning.report
    assert "failed 16 of the last 17, fixed between" in morning.report
    assert "fixed between" not in morning.records["reduce", INTEL]["summary"]
    team.paste("accept:")
    team.paste("because it still fails on")

    assert "inherits 1 skip from other machines or releases; `probe` shows" in morning.report
    team.go_to(ARM)
    team.screen = team.type("torchgate probe")
    team.paste("to remove what is fixed:")
    team.go_to(ARM)
    team.paste("to try those tests after their neighbours:")

    team.release = "2.12"
    assert team.table() == old_table
    team.release = "2.13"
    team.quiet_nights(2)
    team.drop_the_old_release()
    assert "torch 2.12" not in team.night("PASS").report


def a_failure_that_turns_out_to_be_a_flake(team):
    team.from_now_on("scan", Deed.FAILS, "double", on=[ARM])
    team.night("FAIL", {("scan", ARM): "regression"})
    team.paste("accept:")
    team.from_now_on("scan", Deed.PASSES)
    morning = team.night("FAIL", {("scan", ARM): "xpass"})
    assert "1 since it failed, needs 3" in morning.report
    team.from_now_on("scan", Deed.FAILS, "double", on=[ARM])
    team.night("PASS")
    team.from_now_on("scan", Deed.PASSES)
    team.night("FAIL", {("scan", ARM): "xpass"})
    team.paste("list it as flaky")
    assert team.table()["scan", ARM] == "flaky"


def a_fix_on_the_other_machine(team):
    """The release that the team has dropped no longer keeps the line."""
    team.from_now_on("conv", Deed.PASSES)
    team.night("FAIL", {("conv", ARM): "xpass"})
    team.paste("if you know of a fix", "--write")
    team.quiet_nights(2)
