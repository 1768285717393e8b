"""Drawing the choices of each step at random."""

import itertools

from tests.oracle.errors import ERRORS
from tests.oracle.steps import by_hand, changes, gate, junit, kernels, merges, suites, upkeep
from tests.oracle.world import Deed, Fault

_DEEDS, _FAULTS = [deed.value for deed in Deed], [fault.value for fault in Fault]
_PLAIN_DEEDS = (
    *[Deed.FAILS.value] * 7,
    *(Deed.CRASHES.value, Deed.FLAKES.value, Deed.SURPRISES.value, Deed.FAILS_AS_EXPECTED.value),
)
_MISHAPS = ("lost", "interrupted", "resumed", "unplanned", *merges.MISFITS)


class Author:
    """Each public method but the first three adds a step to the story."""

    def __init__(self, story, chance):
        self._take, self._team, self._chance = story.take, story.team, chance
        # A story keeps to a few errors, tests and ways to compare, so that its steps meet.
        self._habit = self.either("", "baseline", "history")
        self._errors = chance.sample(list(ERRORS), 3)
        self._files = (*[self.either(0, 0, 1)] * 4, 0, 1, 2)
        self._tests = chance.sample(range(12), 4)
        self._difference = self.either("release", "release", "arch", "arch", "python")
        self._back_and_forth = itertools.cycle((1, -1))

    def either(self, *choices):
        return self._chance.choice(choices)

    def happens(self, probability):
        return self._chance.random() < probability

    def one_of(self, *steps):
        self.either(*steps)()

    def rest(self):
        pass

    def break_tests(self):
        group = self.either("number", "number", "number", "cls", "op", "op", "dtype", "check")
        self._change_tests(self.either(*_PLAIN_DEEDS), group, self._where())

    def unsettle_tests(self):
        group = self.either("number", "number", "number", "op", "op", "cls")
        self._change_tests(self.either(*_DEEDS), group, self.either("", "", "", "last"))

    def entangle_tests(self):
        deeds = (Deed.NEEDS_NEIGHBOUR, Deed.NEEDS_NEIGHBOUR, Deed.FAILS_AFTER_NEIGHBOUR)
        self._change_tests(self.either(*deeds).value, self.either("op", "cls"), "")

    def work_on_failure(self):
        how = self.either(*["passes"] * 5, "fails", "fails", "skips", "test", "class", "file")
        group = self.either("number", "number", "op", "dtype", "cls")
        choices = {"failure": self.either(*self._tests), "error": self.either(*self._errors)}
        self._take(changes.work_on_failure, how=how, group=group, where=self._where(), **choices)

    def rename_a_failure(self):
        how = self.either("class", "part", "device")
        self._take(changes.work_on_failure, how=how, failure=self.either(*self._tests))

    def rename_a_file(self):
        self._take(changes.work_on_failure, how="file", failure=self.either(*self._tests))

    def relapse(self):
        self._change_tests(self.either("fails", "fails", "fails", Deed.FLAKES.value), "op", "")

    def crash_tests(self):
        self._change_tests("crashes", self.either("number", "number", "op"), "")

    def break_file(self):
        fault = self.either("fails at import", "crashes at exit", "leaks", "leaks")
        self._take(changes.change_file, file=self._file(), fault=fault)

    def slow_down(self):
        self._take(changes.slow_down, file=self.either(0, 1))

    def change_file(self):
        fault = self.either(*_FAULTS)
        self._take(changes.change_file, file=self._file(), fault=fault, where=self._where())

    def lose_tests(self):
        choices = {"number": self.either(1, 1, 2, 3, 4, 5, 6, 7), "where": self._where()}
        self._take(changes.lose_tests, file=self._file(), by_skipping=self.happens(0.5), **choices)

    def skip_many_tests(self):
        number = self.either(2, 4, 7)
        self._take(changes.lose_tests, file=self._file(), number=number, by_skipping=True)

    def add_tests(self):
        choices = {"number": self.either(1, 2, 6), "deed": self.either("passes", "passes", "fails")}
        self._take(changes.add_tests, file=self._file(), error=self._errors[0], **choices)

    def rename(self):
        self._take(changes.rename, what=self.either(*changes.RENAMES), **self._test())

    def repair(self):
        self._take(changes.repair)

    def list_by_hand(self):
        if self.happens(0.15):
            self._take(by_hand.unlist_by_hand)
        else:
            self._list(
                self.either("skip", "skip", "fail", "fail", "flaky", "pass"), by_hand.SELECTORS
            )

    def list_failures(self):
        """An entry that no run has to know of, since its tests run all the same."""
        self._list(self.either("fail", "fail", "flaky"), by_hand.SELECTORS)

    def list_a_test(self):
        self._list(self.either("fail", "fail", "flaky"), ("test", "test", "two tests", "class"))

    def list_a_failure(self):
        """Most such entries have the condition that `add` would write."""
        self._take(
            by_hand.list_a_failure,
            failure=self.either(*self._tests),
            what=self.either("test", "test", "any device", "any device", *by_hand.SELECTORS),
            expect=self.either("fail", "flaky", "flaky", "pass"),
            when=self.either("platform", "platform", ""),
        )

    def list_for_any_device(self):
        what = self.either("any device", "any device", "wildcard on any device", "name", "class")
        self._take(by_hand.list_a_failure, failure=self.either(*self._tests), what=what)

    def list_skips(self):
        self._list("skip", by_hand.SELECTORS)

    def skip_a_few(self):
        self._list("skip", ("test", "two tests", "op", "name"))

    def list_operators(self):
        self._list(self.either("fail", "fail", "flaky"), by_hand.BY_OPERATOR)

    def _list(self, expect, selectors):
        when = self.either(*by_hand.CONDITIONS) if self.happens(0.5) else ""
        what = self.either(*selectors)
        self._take(by_hand.list_by_hand, expect=expect, what=what, when=when, **self._test())

    def drop_entries(self):
        self._take(by_hand.drop_entries)

    def edit_counts(self):
        if self.happens(0.5):
            self._take(by_hand.annotate_counts)
        else:
            how = self.either("a conflict", "no facts", "a word", "a later version", "a copy")
            self._take(by_hand.spoil_counts, how=how)

    def break_operators(self):
        error = self.either(*self._errors, "no kernel", "no lowering")
        deed = self.either(*["fails"] * 8, "skips", "crashes", "fails as PyTorch expects")
        self._take(changes.change_operators, deed=deed, error=error, **self._box())

    def skip_a_test(self):
        self._change_tests(self.either("skips", "fails as PyTorch expects"), "number", "")

    def fix_operators(self):
        self._take(changes.change_operators, deed="passes", **self._box())

    def _box(self):
        def some(*names):
            number = self.either(0, 0, 1, 1, 2)
            return " ".join(self._chance.sample(names, number))

        return {
            "ops": some("add", "erf", "erfc"),
            "dtypes": self.either("", "", "float32", "float64"),
            "checks": some("basic", "out", "grad"),
            "files": self.either("", "0"),
        }

    def change_family(self):
        """Most teams go back and forth between two families."""
        if self.happens(0.85):
            what, to = self._difference, next(self._back_and_forth)
        else:
            what, to = self.either("release", "arch", "python"), self.either(1, -1)
        self._take(changes.change_build, what=what, to=to)

    def next_family(self):
        self._take(changes.change_build, what=self._difference)

    def upgrade(self):
        self._take(changes.change_build, what="release", to=next(self._back_and_forth))

    def move(self):
        self._take(changes.move_to_new_machine)

    def change_rarely(self):
        action, choices = self.either(
            (changes.toggle_operator, {"cause": self.either("torch", "package")}),
            (changes.delete, {"what": self.either("class", "file"), **self._test()}),
            (changes.change_build, {"what": self.either("torch", "package")}),
            (changes.set_step_key, {"file": self._file()}),
            (changes.repair, {"cause": self.either("source", "torch", "package")}),
        )
        self._take(action, **choices)

    def run(self):
        self._judge(gate.run, compare=self._habit, jobs=self.either(1, 1, 1, 1, 2))

    def run_crowded(self):
        self._judge(gate.run, compare=self._habit, jobs=self.either(2, 3))

    def narrow(self):
        narrowing = self.either("include", "exclude", "keyword", "op", "dtype")
        self._judge(gate.run, compare=self._habit, narrowing=narrowing, file=self._file())
        if self._team.settings.record:
            self._take(kernels.run_kernel, compare=self._habit or "baseline")

    def run_by_keyword(self):
        self._judge(gate.run, compare=self._habit, narrowing="keyword")

    def stop(self):
        choices = {"after": self._chance.randrange(24), "jobs": self.either(1, 1, 2)}
        self._judge(
            gate.run, compare=self._habit, signal=self.either("SIGINT", "SIGKILL"), **choices
        )
        self.one_of(self.resume, self.resume, self.rerun, self.rest)

    def resume(self):
        choices = {"after": self._chance.randrange(8), "jobs": self.either(1, 1, 2)}
        self._judge(gate.resume, signal=self.either("", "", "", "SIGINT"), **choices)

    def rerun(self):
        self.one_of(self.work_on_failure, self.rest)
        self._take(gate.rerun, jobs=self.either(1, 1, 2))

    def pull_request(self):
        choices = {"new_only": self.happens(0.8), "maxfail": self.either(0, 0, 0, 1, 2)}
        self._take(gate.run_pull_request, compare=self._habit or "baseline", **choices)

    def part(self):
        narrowing = self.either("include", "keyword", "op", "dtype")
        self._take(gate.run_part, narrowing=narrowing, file=self._file())

    def shards(self):
        self._judge(
            merges.run_shards,
            shards=self.either(2, 2, 3),
            planned=self.happens(0.6),
            mishap=self.either(*_MISHAPS) if self.happens(0.5) else "",
            compare=self._habit,
            jobs=self.either(1, 1, 2),
            keep_merge=self.happens(0.5),
        )

    def divide(self):
        search = self.either(*suites.SEARCHES)
        self._take(suites.run_in_two_suites, file=self.either(0, 1), search=search)

    def miss_the_plan(self):
        self._take(suites.run_half_of_a_plan, lacking=self.either("suite", "tests", "family"))

    def run_twin(self):
        self._take(suites.run_twin)

    def report_against_twin(self):
        self._take(suites.report_against_twin)

    def add_with_twin(self):
        self._take(suites.edit_with_twin)

    def prune_with_twin(self):
        self._take(suites.edit_with_twin, command="prune", min_passes=self.either(1, 2))

    def report(self):
        choices = {"night": self.either(-1, -1, -2), "new_only": self.happens(0.5)}
        self._take(merges.report, compare=self.either("", self._habit), **choices)

    def probe(self):
        self._take(upkeep.probe)
        self.prune()

    def add(self):
        keyword = self.either(*[""] * 6, "layers", "basic")
        self._take(upkeep.add, nights=self._nights(), ago=self._ago(), keyword=keyword)

    def add_some_nights(self):
        self._take(upkeep.add, nights=self.either(1, 2, 3, 3), ago=self.either(0, 0, 0, 1))

    def add_a_week(self):
        self._take(upkeep.add, nights=self.either(3, 4, 5), ago=self.either(0, 0, 1))

    def add_tonight(self):
        self._take(upkeep.add)

    def add_by_keyword(self):
        self._take(upkeep.add, keyword=self.either("basic", "out", "erf", "float32", "test_ops"))

    def add_with_history(self):
        self._take(upkeep.record_history)
        self._take(upkeep.add_with_history)

    def prune_by_keyword(self):
        self._take(upkeep.prune_by_keyword, keyword=self.either("basic", "out", "erf", "layers"))

    def accept_losses(self):
        keyword = self.either("", "", "", "layers")
        self._take(upkeep.accept_losses, nights=self._nights(), ago=self._ago(), keyword=keyword)

    def prune(self):
        choices = {"min_passes": self.either(1, 1, 1, 2, 0), "skip_to_fail": self.happens(0.4)}
        with_history = self._habit == "history" and self.happens(0.5)
        self._take(upkeep.prune, nights=self._nights(), with_history=with_history, **choices)

    def accept_all_losses(self):
        self._take(upkeep.accept_losses, nights=self.either(1, 2, 3))

    def prune_after_a_probe(self):
        self._take(upkeep.probe)
        choices = {"min_passes": self.either(0, 0, 1, 4), "skip_to_fail": self.happens(0.7)}
        self._take(upkeep.prune, nights=self.either(1, 1, 2), **choices)

    def prune_at_once(self):
        self._take(upkeep.prune, nights=self.either(1, 2, 3, 3), min_passes=self.either(1, 1, 1, 2))

    def prune_a_week(self):
        self._take(upkeep.prune, nights=self.either(3, 4, 5), min_passes=self.either(0, 0, 2))

    def report_junit(self):
        self._take(junit.report_junit)

    def report_families(self):
        self._take(merges.report_families)

    def check_two_nights(self):
        self._take(upkeep.check, nights=2)

    def check(self):
        self._take(upkeep.check, nights=self.either(1, 2, 2))

    def read(self):
        self.one_of(
            lambda: self._take(upkeep.parity, reference=self.either(0, -2)),
            lambda: self._take(gate.run_over_own_baseline),
        )

    def _change_tests(self, deed, group, where):
        choices = {"error": self.either(*self._errors), "where": where, **self._test()}
        cause = self.either("source", "source", "torch", "package")
        self._take(changes.change_tests, deed=deed, group=group, cause=cause, **choices)

    def _judge(self, action, **choices):
        self._take(action, **choices)
        if self._habit == "history":
            self._take(upkeep.record_history)

    def _file(self):
        return self.either(*self._files)

    def _test(self):
        return {"file": self._file(), "test": self.either(*self._tests)}

    def _where(self):
        return self.either(*[""] * 6, "arch", "arch", "python", "first", "last")

    def _nights(self):
        return self.either(1, 1, 1, 2, 3, 5)

    def _ago(self):
        return self.either(*[0] * 6, 1, 2)
