"""A story is the steps that were taken. It can be written down, told again, and shortened."""

import ast
import contextlib
import inspect

from tests.oracle.steps import changes, gate, upkeep
from tests.oracle.team import Team
from tests.oracle.truth.runs import Violation

_ACTIONS = {
    name: action
    for module in (changes, gate, upkeep)
    for name, action in inspect.getmembers(module, inspect.isfunction)
    if action.__module__ == module.__name__ and not name.startswith("_")
}


class Story:
    def __init__(self, suite):
        self.suite, self.steps, self.team = suite, [], Team(suite)
        self.violation = None
        """The violation that ended the story, if one did."""

    def take(self, action, **choices):
        if self.violation:
            return
        defaults = inspect.signature(action).parameters
        choices = {name: v for name, v in choices.items() if v != defaults[name].default}
        self.steps.append((action, choices))
        try:
            action(self.team, **choices)
        except Violation as violation:
            self.violation = violation

    @property
    def account(self):
        """What happened, what the commands printed, what is wrong, and the steps to replay."""
        ending = f"WRONG: {self.violation}" if self.violation else "No invariant is broken."
        return "\n".join([*self.team.transcript, "", ending, "", str(self)])

    def __str__(self):
        """One step on each line, as `parse` reads them."""
        lines = [f"suite(name={self.suite!r})"]
        for action, choices in self.steps:
            arguments = ", ".join(f"{name}={value!r}" for name, value in choices.items())
            lines.append(f"{action.__name__}({arguments})")
        return "\n".join(lines)


def parse(text):
    """The suite and the steps of a story that was written down."""
    calls = [statement.value for statement in ast.parse(inspect.cleandoc(text)).body]
    (_, first), *steps = [
        (call.func.id, {word.arg: ast.literal_eval(word.value) for word in call.keywords})
        for call in calls
    ]
    return first["name"], [(_ACTIONS[name], choices) for name, choices in steps]


def replay(suite, steps):
    story = Story(suite)
    with contextlib.closing(story.team):
        for action, choices in steps:
            story.take(action, **choices)
    return story


def shortened(story):
    """Drop each step, and then each choice, that is not needed for a violation of the same kind.

    This takes seconds. Hypothesis's own shrinking takes minutes, since each try runs commands.
    """

    def attempt(steps):
        other = replay(story.suite, steps)
        return other if other.violation and other.violation.kind == story.violation.kind else story

    length = None
    while length != (length := len(story.steps)):
        for index in reversed(range(length - 1)):
            story = attempt(story.steps[:index] + story.steps[index + 1 :])
    for index, name in [(i, name) for i, step in enumerate(story.steps) for name in step[1]]:
        steps = [(action, dict(choices)) for action, choices in story.steps]
        if index < len(steps):
            del steps[index][1][name]
            story = attempt(steps)
    return story
