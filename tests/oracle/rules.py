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


def any_of(*strategies):
    """Unlike `st.one_of`, this keeps the strategies that are listed twice."""
    return either(*strategies).flatmap(lambda strategy: strategy)


def step(action, **choices):
    return st.tuples(st.just(action), st.fixed_dictionaries(choices))


FILE, TEST, VARIANT = either(0, 1, 2), st.integers(0, 11), either(None, 0, 1)
DEED, FAULT = either(*(deed.value for deed in Deed)), either(*(fault.value for fault in Fault))
ERROR, CAUSE = st.integers(0, len(ERRORS) - 1), either("source", "torch", "package")
GROUP = either("number", "number", "cls", "op", "dtype")
JOBS, NIGHTS, YES_OR_NO = either(1, 2, 3), either(1, 2, 3), st.booleans()
COMPARE = st.shared(either("", "baseline", "history"), key="the team's habit")
NARROWING = either("include", "exclude", "keyword", "op", "dtype")
MISHAP = either("", "", "lost", "interrupted", "resumed", "torch", "package")

CHANGES = {
    "a_test_breaks": step(changes.change_tests, file=FILE, test=TEST, error=ERROR, cause=CAUSE),
    "tests_change": step(
        changes.change_tests,
        file=FILE,
        test=TEST,
        group=GROUP,
        deed=DEED,
        error=ERROR,
        variant=VARIANT,
        cause=CAUSE,
    ),
    "a_file_changes": step(
        changes.change_file, file=FILE, fault=FAULT, variant=VARIANT, cause=CAUSE
    ),
    "a_test_is_lost": step(changes.lose_tests, by_skipping=YES_OR_NO),
    "tests_are_lost": step(
        changes.lose_tests, file=FILE, number=either(2, 12), by_skipping=YES_OR_NO
    ),
    "a_test_appears": step(
        changes.add_test, file=FILE, deed=either("passes", "fails"), error=ERROR
    ),
    "an_operator_comes_or_goes": step(changes.toggle_operator, cause=either("torch", "package")),
    "a_name_changes": step(
        changes.rename, file=FILE, test=TEST, what=either("test", "class", "file")
    ),
    "code_is_deleted": step(changes.delete, file=FILE, test=TEST, what=either("class", "file")),
    "all_is_repaired": step(changes.repair, cause=CAUSE),
    "the_release_changes": step(changes.change_build, what=either("release")),
    "the_build_changes": step(changes.change_build, what=either("python", "torch", "package")),
    "a_secret_is_set": step(changes.set_step_key, file=FILE),
    "the_table_is_edited": step(
        changes.list_by_hand,
        file=FILE,
        test=TEST,
        what=either("test", "name", "class", "file", "op", "dtype"),
        expect=either("skip", "fail", "flaky"),
    ),
}

VERDICTS = any_of(
    step(gate.run, compare=COMPARE, jobs=JOBS),
    step(gate.run, compare=COMPARE, jobs=JOBS),
    step(gate.run, compare=COMPARE, jobs=JOBS),
    step(gate.run, compare=COMPARE, narrowing=NARROWING, file=FILE),
    step(gate.run, compare=COMPARE, signal=either("SIGINT", "SIGKILL"), after=TEST, jobs=JOBS),
    step(gate.resume, signal=either("", "", "SIGINT"), after=TEST, jobs=JOBS),
    step(gate.rerun, jobs=JOBS),
    step(gate.run_pull_request, new_only=YES_OR_NO, maxfail=either(0, 1, 2), jobs=JOBS),
    step(
        gate.run_shards,
        shards=either(2, 3),
        planned=YES_OR_NO,
        mishap=MISHAP,
        compare=COMPARE,
        jobs=JOBS,
        keep_merge=YES_OR_NO,
    ),
)

REACTIONS = any_of(
    step(upkeep.add),
    step(upkeep.add, nights=NIGHTS, keyword=either("", "", "layers")),
    step(upkeep.prune, nights=NIGHTS, skip_to_fail=YES_OR_NO),
    step(upkeep.check, nights=NIGHTS),
    step(upkeep.parity, reference=either(0, -2)),
    step(gate.report, night=either(-1, -2), compare=COMPARE),
    step(gate.resume, jobs=JOBS),
    step(gate.rerun, jobs=JOBS),
    step(gate.run_over_own_baseline),
    step(changes.move_to_new_machine),
)

BREAKAGE = st.lists(any_of(CHANGES["a_test_breaks"], CHANGES["tests_change"]), max_size=2)
EDITS = step(changes.work_on_failure, failure=TEST, how=either("fix", "fix", "rename", "skip"))


def night_on_which(name):
    """A rule for the nights that begin with this change. A second change may come with it.

    With a rule for each change, Hypothesis gives each story a few changes that happen often.
    """

    def night(machine, change, other_changes, verdict, reactions):
        machine.take(change, *other_changes)
        machine.give_verdict(verdict)
        machine.take(*reactions)

    night.__name__ = name
    return rule(
        change=CHANGES[name],
        other_changes=st.lists(any_of(*CHANGES.values()), max_size=1),
        verdict=VERDICTS,
        reactions=st.lists(REACTIONS, max_size=2),
    )(night)


class Oracle(RuleBasedStateMachine):
    def __init__(self, stories):
        """The machine adds its story to `stories`."""
        super().__init__()
        self._story, self._stories, self._keeps_history = None, stories, False

    @initialize(suite=either("default", "distributed"), with_counts=YES_OR_NO, compare=COMPARE)
    def first_night(self, suite, with_counts, compare):
        self._story, self._keeps_history = Story(suite), compare == "history"
        self._stories.append(self._story)
        self.give_verdict((gate.run, {}))
        if with_counts:
            self._story.take(upkeep.add)

    @rule(verdict=VERDICTS, reactions=st.lists(REACTIONS, max_size=2))
    def nothing_changes(self, verdict, reactions):
        self.give_verdict(verdict)
        self.take(*reactions)

    @rule(breakage=BREAKAGE, edits=st.lists(EDITS, min_size=1, max_size=3), jobs=JOBS)
    def a_developer_works_on_failures(self, breakage, edits, jobs):
        self.take(*breakage)
        self.give_verdict((gate.run, {"jobs": jobs}))
        self.take(*edits, (gate.rerun, {"jobs": jobs}))

    def give_verdict(self, verdict):
        self.take(verdict)
        if self._keeps_history:
            self._story.take(upkeep.record_history)

    def take(self, *steps):
        for action, choices in steps:
            self._story.take(action, **choices)

    def teardown(self):
        if self._story:
            self._story.team.close()


for _name in CHANGES:
    setattr(Oracle, _name, night_on_which(_name))
