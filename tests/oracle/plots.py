"""Making up a story. A seed chooses the team's settings, a plot, and the steps of each night.

A fault shows where features meet, so each plot dwells on a few that meet often. It also borrows a
night from another plot now and then. A step that is listed twice is twice as likely.
"""

import contextlib
import random

from tests.oracle.author import Author
from tests.oracle.stories import Story
from tests.oracle.truth.runs import Settings


def tell(seed):
    """The story of this seed. It ends at the first violation."""
    chance = random.Random(seed)
    plot = _PLOTS[seed % len(_PLOTS)]
    story = Story(_settings(chance, plot)._replace(record=chance.random() < 0.25))
    with contextlib.closing(story.team):
        author = Author(story, chance)
        if plot not in (night_of_attempts, night_of_crowds) and author.happens(0.7):
            author.run()
            author.one_of(author.add, author.add, author.rest)
        for _ in range(_NIGHTS[plot]):
            night = plot if author.happens(0.85) else chance.choice(_PLOTS)
            night(author)
    return story


def _settings(chance, plot):
    is_about_attempts = plot in (night_of_attempts, night_of_crowds)
    may_be_distributed = plot not in (night_of_operators, night_of_second_tries, night_of_suites)
    return Settings(
        suite="distributed" if chance.random() < 0.25 and may_be_distributed else "default",
        platform=chance.choice(["cpu", "cuda"]),
        is_big=chance.random() < (0.3 if plot in (night_of_losses, night_of_operators) else 0.05),
        retries=chance.choice([None, None, None, 0, 1]),
        max_recovered=chance.choice([20, 1, 2] if is_about_attempts else [20, 20, 1]),
        strict=chance.random() < 0.15,
        warm=chance.random() < (0.3 if is_about_attempts else 0.1),
    )


def night_of_losses(author):
    for _ in range(author.either(1, 1, 2)):
        author.one_of(
            *[author.lose_tests] * 5,
            *(author.add_tests, author.rename, author.change_file, author.list_by_hand),
            *(author.change_family, author.move, author.change_rarely, author.break_tests),
        )
    author.one_of(*[author.run] * 5, author.pull_request, author.shards, author.narrow, author.stop)
    author.one_of(author.edit_counts, author.rest, author.rest)
    author.one_of(author.accept_losses, author.add, author.report, author.rerun, author.rest)
    author.one_of(author.report_junit, author.rest, author.rest)


def night_of_returns(author):
    """Tests are lost and come back, and several of those nights are counted at once."""
    author.one_of(author.skip_many_tests, author.skip_many_tests, author.list_skips)
    author.one_of(author.skip_a_few, author.rest, author.rest)
    author.one_of(*[author.run] * 3, author.shards)
    author.one_of(author.accept_all_losses, author.add, author.rest, author.rest)
    author.one_of(author.repair, author.repair, author.drop_entries, author.lose_tests)
    author.one_of(*[author.run] * 4, author.narrow, author.pull_request)
    author.one_of(author.accept_all_losses, author.accept_all_losses, author.add_some_nights)


def night_of_attempts(author):
    author.one_of(author.repair, author.repair, author.slow_down, author.rest)
    for _ in range(author.either(1, 2, 3)):
        author.one_of(*[author.unsettle_tests] * 6, author.change_file, author.list_by_hand)
    author.one_of(*[author.run_crowded] * 4, author.run, author.run, author.stop, author.shards)
    author.one_of(author.add, author.add, author.rerun, author.pull_request, *[author.rest] * 3)


def night_of_crowds(author):
    """A file is slow, so workers share it, and others are still busy when a retry is due."""
    author.repair()
    author.slow_down()
    for _ in range(author.either(1, 2)):
        author.one_of(author.unsettle_tests, author.unsettle_tests, author.entangle_tests)
    author.one_of(author.list_a_test, author.drop_entries, author.drop_entries)
    author.one_of(author.break_file, *[author.rest] * 3)
    author.one_of(*[author.run_crowded] * 4, author.stop)


def night_of_edits(author):
    for _ in range(author.either(1, 2, 3)):
        author.one_of(
            *[author.break_tests] * 3,
            *[author.work_on_failure] * 4,
            *(author.list_by_hand, author.change_file, author.add_tests, author.unsettle_tests),
        )
    author.one_of(
        *[author.run] * 6, author.narrow, author.probe, author.shards, author.pull_request
    )
    for _ in range(author.either(1, 1, 2)):
        author.one_of(*[author.add] * 4, *[author.prune] * 3, author.check, author.report_junit)


def night_of_families(author):
    author.one_of(author.break_tests, author.work_on_failure, author.rename, author.lose_tests)
    for _ in range(author.either(1, 2)):
        author.one_of(author.change_family, author.change_family, author.rest)
        author.one_of(author.break_tests, author.work_on_failure, author.list_by_hand, author.rest)
        author.one_of(*[author.run] * 8, author.narrow, author.probe)
    author.one_of(*[author.add] * 4, *[author.prune] * 3, author.check, author.report)


def night_of_an_upgrade(author):
    """What is listed tonight is fixed, renamed or joined by more, with or without a new release."""
    author.break_tests()
    author.run()
    author.add_tonight()
    author.one_of(author.upgrade, author.upgrade, author.rest)
    for _ in range(author.either(1, 2)):
        author.one_of(*[author.work_on_failure] * 4, author.break_tests, author.repair)
    author.run()
    author.one_of(*[author.add_tonight] * 3, author.prune, author.prune, author.check)


def night_of_renames(author):
    """A failure is listed, by `add` or by hand, and then its class or its file is renamed."""
    author.drop_entries()
    author.one_of(author.change_family, author.rest, author.rest)
    author.break_tests()
    author.run()
    author.one_of(author.add_tonight, author.add_tonight, author.list_for_any_device)
    author.one_of(author.rename_a_failure, author.rename_a_failure, author.rename_a_file)
    author.one_of(
        author.upgrade, author.work_on_failure, author.lose_tests, *[author.move] * 2, author.rest
    )
    author.one_of(*[author.run] * 4, author.pull_request, author.shards)
    author.one_of(author.add_tonight, author.add_some_nights, author.check_two_nights)


def night_of_operators(author):
    """Operators and dtypes break and are listed. Then some are fixed, and the entries shrink."""
    author.drop_entries()
    author.repair()
    for _ in range(author.either(1, 1, 2, 3)):
        author.one_of(*[author.break_operators] * 3, author.break_tests, author.fix_operators)
    author.one_of(author.skip_a_test, author.rest)
    author.run()
    author.add_tonight()
    author.one_of(*[author.fix_operators] * 3, author.work_on_failure, author.break_operators)
    author.one_of(*[author.run] * 3, author.narrow)
    author.one_of(*[author.prune_at_once] * 3, author.add_tonight, author.prune_by_keyword)
    for _ in range(2):
        author.drop_entries()
        author.list_operators()
        author.prune_at_once()


def night_of_second_tries(author):
    """One run, which is often narrowed, is given to `add` with one table after another."""
    author.drop_entries()
    author.one_of(author.repair, author.rest)
    for _ in range(author.either(1, 2)):
        author.one_of(*[author.break_operators] * 3, author.break_tests, author.work_on_failure)
    author.one_of(author.skip_a_test, author.skip_a_few, author.rest)
    author.one_of(author.run, author.narrow)
    author.add_with_history()
    for _ in range(5):
        author.drop_entries()
        author.one_of(author.list_a_failure, author.list_a_failure, author.rest)
        author.one_of(author.add_tonight, author.add_tonight, author.add_by_keyword)


def night_of_conditions(author):
    """A few families run. Then people try all sorts of entries, and narrow them by those runs."""
    author.drop_entries()
    for _ in range(author.either(1, 2, 2, 3)):
        author.one_of(author.change_family, author.change_family, author.upgrade, author.rest)
        author.one_of(author.break_tests, author.break_tests, author.work_on_failure, author.repair)
        author.one_of(*[author.run] * 5, author.narrow)
    author.one_of(author.add, author.report_families, author.rest)
    for _ in range(4):
        author.drop_entries()
        author.list_failures()
        author.one_of(*[author.prune_at_once] * 4, author.add, author.report)


def night_of_three_families(author):
    """The families differ in one fact. Some edits are given the runs of only some of them."""
    for _ in range(3):
        author.drop_entries()
        author.one_of(author.break_tests, author.break_tests, author.repair, author.rest)
        author.run()
        author.next_family()
    for _ in range(3):
        author.drop_entries()
        author.add_some_nights()
    for _ in range(5):
        author.drop_entries()
        author.one_of(author.list_a_test, author.list_a_test, author.list_failures)
        author.prune_at_once()


def night_of_probes(author):
    """Tests or files are skipped or listed. Then they are fixed, or come to fail cleanly."""
    author.drop_entries()
    author.one_of(author.crash_tests, author.crash_tests, author.break_file, author.break_file)
    author.run()
    author.one_of(author.add_tonight, author.add_tonight, author.add_tonight, author.list_skips)
    author.one_of(author.repair, author.work_on_failure, author.work_on_failure, author.rest)
    if author.happens(0.3):
        author.run_by_keyword()
        author.prune_at_once()
    author.one_of(author.run, author.rest, author.rest)
    author.prune_after_a_probe()


def night_of_suites(author):
    """A test may do one thing in one suite, and another in a second."""
    author.drop_entries()
    author.break_tests()
    author.run()
    author.one_of(author.repair, author.work_on_failure, author.break_tests, author.rest)
    author.run_twin()
    author.report_against_twin()
    author.add_with_twin()
    for _ in range(3):
        author.list_a_test()
        author.prune_with_twin()
    author.one_of(author.repair, author.repair, author.list_skips, author.rest)
    author.one_of(author.divide, author.divide, author.miss_the_plan)


def night_of_relapses(author):
    """A few tests fail on some nights of a week. Edits are then given several of those nights."""
    author.repair()
    for _ in range(5):
        author.one_of(author.relapse, author.repair, author.repair, author.rest)
        author.run()
    for _ in range(3):
        author.drop_entries()
        author.add_a_week()
        author.one_of(author.list_a_test, author.list_a_test, author.list_failures)
        author.prune_a_week()


def night_of_anything(author):
    for _ in range(author.either(1, 2)):
        author.one_of(
            *(author.lose_tests, author.add_tests, author.break_tests, author.unsettle_tests),
            *(author.work_on_failure, author.rename, author.change_file, author.list_by_hand),
            *(author.change_family, author.move, author.change_rarely, author.change_rarely),
        )
    author.one_of(author.run, author.narrow, author.stop, author.shards, author.pull_request)
    author.one_of(author.add, author.prune, author.check, author.accept_losses, author.report)
    author.one_of(author.rerun, author.resume, author.read, author.part, author.report_junit)


_NIGHTS = {
    night_of_losses: 6,
    night_of_attempts: 5,
    night_of_edits: 5,
    night_of_families: 4,
    night_of_an_upgrade: 2,
    night_of_anything: 5,
    night_of_operators: 2,
    night_of_conditions: 2,
    night_of_renames: 3,
    night_of_returns: 2,
    night_of_three_families: 1,
    night_of_probes: 2,
    night_of_crowds: 3,
    night_of_suites: 1,
    night_of_second_tries: 3,
    night_of_relapses: 1,
}
"""The plots, with the number of nights in a story of each."""
_PLOTS = tuple(_NIGHTS)
