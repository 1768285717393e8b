"""The state machine. Each rule is a night: the world changes, a verdict is given, the team acts.

Hypothesis draws the steps from the lists below. Every step that calls a command checks the
invariants of `truth/` against the command's answer. A step that is listed twice is twice as likely.
"""

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from tests.oracle.steps import changes, gate, upkeep
from tests.oracle.stories import Story
from tests.oracle.world import ERRORS, Deed, Fault


def either(*choices):
    return st.sampled_from(choices)


def step(action, **choices):
    return st.tuples(st.just(action), st.fixed_dictionaries(choices))


FILE, TEST, VARIANT = either(0, 1, 2), st.integers(0, 11), either(None, 0, 1)
DEED, FAULT = either(*(deed.value for deed in Deed)), either(*(fault.value for fault in Fault))
ERROR, CAUSE = st.integers(0, len(ERRORS) - 1), either("source", "torch", "package")
GROUP = either("number", "number", "cls", "op", "dtype")
JOBS, NIGHTS, YES_OR_NO = either(1, 2), either(1, 2, 3), st.booleans()
COMPARE = st.shared(either("", "baseline", "history"), key="the team's habit")
NARROWING = either("include", "exclude", "keyword")
MISHAP = either("", "", "lost", "interrupted", "resumed", "torch", "package")

VERDICTS = either(
    step(gate.run, compare=COMPARE, jobs=JOBS),
    step(gate.run, compare=COMPARE, jobs=JOBS),
    step(gate.run, compare=COMPARE, jobs=JOBS),
    step(gate.run, compare=COMPARE, narrowing=NARROWING, file=FILE),
    step(gate.run, compare=COMPARE, signal=either("SIGINT", "SIGKILL"), after=TEST, jobs=JOBS),
    step(gate.resume, signal=either("", "", "SIGINT"), after=TEST, jobs=JOBS),
    step(gate.rerun, jobs=JOBS),
    step(
        gate.run_shards,
        shards=either(2, 3),
        planned=YES_OR_NO,
        mishap=MISHAP,
        compare=COMPARE,
        jobs=JOBS,
        keep_merge=YES_OR_NO,
    ),
).flatmap(lambda strategy: strategy)

REACTIONS = either(
    step(upkeep.add),
    step(upkeep.add, nights=NIGHTS, keyword=either("", "", "layers")),
    step(upkeep.prune, nights=NIGHTS, skip_to_fail=YES_OR_NO),
    step(upkeep.check, nights=NIGHTS),
    step(upkeep.parity, reference=either(0, -2)),
    step(gate.report, night=either(-1, -2), compare=COMPARE),
    step(gate.resume, jobs=JOBS),
    step(gate.rerun, jobs=JOBS),
    step(changes.move_to_new_machine),
).flatmap(lambda strategy: strategy)


class Night:
    """Declares a rule: a night that begins with these changes."""

    def __init__(self, *steps):
        self._changes = st.tuples(*steps)

    def __set_name__(self, machine, name):
        def night(machine, news, verdict, reactions):
            machine.take(*news, verdict)
            if machine.keeps_history:
                machine.story.take(upkeep.record_history)
            machine.take(*reactions)

        night.__name__ = name
        declare = rule(
            news=self._changes, verdict=VERDICTS, reactions=st.lists(REACTIONS, max_size=2)
        )
        setattr(machine, name, declare(night))


class Oracle(RuleBasedStateMachine):
    def __init__(self, stories):
        """The machine adds its story to `stories`."""
        super().__init__()
        self.story, self._stories = None, stories

    @initialize(suite=either("default", "distributed"), with_counts=YES_OR_NO, compare=COMPARE)
    def first_night(self, suite, with_counts, compare):
        self.story, self.keeps_history = Story(suite), compare == "history"
        self._stories.append(self.story)
        self.story.take(gate.run)
        if self.keeps_history:
            self.story.take(upkeep.record_history)
        if with_counts:
            self.story.take(upkeep.add)

    def take(self, *steps):
        for action, choices in steps:
            self.story.take(action, **choices)

    def teardown(self):
        if self.story:
            self.story.team.close()

    a_test_breaks = Night(
        step(changes.change_tests, file=FILE, test=TEST, error=ERROR, cause=CAUSE)
    )
    tests_change = Night(
        step(
            changes.change_tests,
            file=FILE,
            test=TEST,
            group=GROUP,
            deed=DEED,
            error=ERROR,
            variant=VARIANT,
            cause=CAUSE,
        )
    )
    a_file_changes = Night(
        step(changes.change_file, file=FILE, fault=FAULT, variant=VARIANT, cause=CAUSE)
    )
    a_test_is_lost = Night(step(changes.lose_tests, by_skipping=YES_OR_NO))
    tests_are_lost = Night(
        step(changes.lose_tests, file=FILE, number=either(2, 12), by_skipping=YES_OR_NO)
    )
    a_test_appears = Night(
        step(changes.add_test, file=FILE, deed=either("passes", "fails"), error=ERROR)
    )
    something_is_renamed = Night(
        step(changes.rename, file=FILE, test=TEST, what=either("test", "class", "file"))
    )
    something_is_deleted = Night(
        step(changes.delete, file=FILE, test=TEST, what=either("class", "file"))
    )
    all_is_repaired = Night(step(changes.repair, cause=CAUSE))
    the_build_changes = Night(
        step(changes.change_build, what=either("release", "release", "python", "torch", "package"))
    )
    a_secret_is_set = Night(step(changes.set_step_key, file=FILE))
    the_table_is_edited = Night(
        step(
            changes.list_by_hand,
            file=FILE,
            test=TEST,
            what=either("test", "name", "class", "file", "op", "dtype"),
            expect=either("skip", "fail", "flaky"),
        )
    )
    nothing_changes = Night()
