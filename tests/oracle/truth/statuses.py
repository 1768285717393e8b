"""The statuses that a result may have, by docs/verdicts.md and what its test really does."""

from tests.oracle.world import CRASH, CRASH_AT_EXIT, IMPORT_ERROR, LEAK, Deed, Fault, Key

RED = frozenset({"regression", "xpass", "missing"})
GREEN = frozenset({"passed", "xfail", "flaky", "recovered", "deselected", "skipped", "empty"})
EITHER = RED | GREEN


def possible_statuses(run, table):
    """For each result that the run owes, every status that would be right under `table`."""
    statuses = {key: _of_test(run, table, key, test) for key, test in run.cases().items()}
    for file in run.files():
        statuses[Key(file.name)] = _of_file(run, table, file)
    return statuses


def forgiven_statuses(run, table, baseline):
    """What counts under --new-only in place of each finding that the baseline may have too."""
    before, old_tests = possible_statuses(baseline, table), baseline.cases()
    as_it_was_judged = possible_statuses(baseline, baseline.tables[-1])
    old_names = {(test.number, key.variant): key for key, test in old_tests.items()}
    tests, forgiven = run.cases(), {}
    for key, statuses in possible_statuses(run, table).items():
        test = tests.get(key)
        old_key = old_names.get((test.number, key.variant)) if test else key
        then = before.get(old_key, GREEN)
        if is_green(statuses) or is_green(then) or {"missing"} in (statuses, then):
            continue
        if is_green(as_it_was_judged[old_key]):  # An edit of the table has made the finding.
            continue
        is_clear = test and old_key == key and len(statuses) == len(then) == 1
        listings = {each.listing(run.world, key, test) for each in (*baseline.tables, table)}
        if not is_clear or baseline.is_unfinished or len(listings) > 1:
            forgiven[key] = EITHER
        elif _symptom(test, key) == _symptom(old_tests[key], key):
            forgiven[key] = GREEN
    return forgiven


def _symptom(test, key):
    deed = test.deed_under(key.variant)
    if deed in (Deed.FAILS, Deed.CRASHES, Deed.HANGS):
        return test.error if deed is Deed.FAILS else deed
    return Deed.PASSES


def is_red(statuses):
    return statuses <= RED


def is_green(statuses):
    return statuses <= GREEN


def _of_test(run, table, key, test):
    listing, deed = table.listing(run.world, key, test), test.deed_under(key.variant)
    if listing.expect == "skip":
        return {"deselected", "skipped"} if deed is Deed.SKIPS else {"deselected"}
    if key not in run.diary.deeds:
        return {"missing"}
    passing, failing = listing.status_of_pass(), listing.status_of_failure(test.error)
    match deed:
        case Deed.SKIPS:
            return {"skipped"}
        case Deed.FAILS:
            return {failing}
        case Deed.HANGS:
            return {listing.status_of_death("timeout (no result after")}
        case Deed.CRASHES:
            return {listing.status_of_death(CRASH)}
        case Deed.CRASHES_AFTER_NEIGHBOUR if run.diary.went_wrong(key):
            # The crash would repeat in every run, however often the test passes alone.
            if listing.status_of_death(CRASH) in GREEN:
                return GREEN
            return EITHER if _has_neighbour_that_crashed(run, key, test) else RED
        case Deed.FLAKES | Deed.FAILS_AFTER_NEIGHBOUR if run.diary.went_wrong(key):
            return _of_unsteady_test(run, key, test, listing)
        case Deed.FAILS_AFTER_NEIGHBOUR if failing == "xfail" and _follows_neighbour(
            run, key, test
        ):
            return GREEN  # only the sharing of its file can have kept it from failing
    return {passing}


def _of_unsteady_test(run, key, test, listing):
    """A clean failure is forgiven if the test passes alone, or if the table expects the failure."""
    endings = {listing.status_of_pass(), listing.status_of_failure(test.error)}
    if is_red(endings) or is_green(endings):
        return RED if is_red(endings) else GREEN
    if any(table.listing(run.world, key, test) != listing for table in run.tables):
        return EITHER  # another table decided whether the test got a second attempt
    if key.variant and key.file in run.diary.faulty_files:
        return EITHER  # a file that cannot get through its backends is not launched for a retry
    if test.deed is Deed.FAILS_AFTER_NEIGHBOUR and not _has_calm_neighbour(run, key, test):
        return EITHER  # the neighbour is tried again too, and may come first each time
    return GREEN


def _has_calm_neighbour(run, key, test):
    return any(
        other.number == test.neighbour
        and other_key.variant == key.variant
        and other.deed_under(key.variant) is Deed.PASSES
        and all(not t.listing(run.world, other_key, other).expect for t in run.tables)
        for other_key, other in run.cases().items()
    )


def _has_neighbour_that_crashed(run, key, test):
    """Then the file's own order may begin a new process with this test."""
    return any(
        other.number == test.neighbour and Deed.CRASHES in run.diary.deeds.get(other_key, ())
        for other_key, other in run.cases().items()
        if other_key.variant == key.variant
    )


def _follows_neighbour(run, key, test):
    """Whether one worker would have run the test after its neighbour, in the same process."""
    is_first_try = len(run.tables) == 1 and not run.is_in_pieces
    return is_first_try and _has_calm_neighbour(run, key, test)


def _of_file(run, table, file):
    listing = table.listing(run.world, Key(file.name))
    if listing.expect == "skip":
        return GREEN
    if any(earlier.skips(run.world, Key(file.name)) for earlier in run.tables):
        return EITHER
    if file.name not in run.diary.faulty_files:
        if listing.expect != "fail":
            return GREEN
        if not run.scope.has_all_of(file.name):  # The tests that were left out may be the cause.
            return GREEN if run.scope.only is None else EITHER
        if file.fault is Fault.LEAKS or run.is_unfinished:  # It may not have reached its teardown.
            return EITHER
        has_run = any(key.file == file.name for key in run.diary.deeds)
        return RED if has_run and _has_only_clean_ends(run, file) else EITHER
    if file.fault is Fault.CRASHES_AT_EXIT:
        status = listing.status_of_death(CRASH_AT_EXIT, of_file=True)
    else:
        status = listing.status_of_failure(LEAK if file.fault is Fault.LEAKS else IMPORT_ERROR)
    if status in RED or (status == "flaky" and file.fault is Fault.FAILS_AT_IMPORT):
        return RED
    # Nobody can tell how many backends were still to come when a process failed.
    return GREEN if file.variants == ("",) else EITHER


def _has_only_clean_ends(run, file):
    did = (did for key, did in run.diary.deeds.items() if key.file == file.name)
    return all({Deed.CRASHES, Deed.HANGS}.isdisjoint(deeds) for deeds in did)
