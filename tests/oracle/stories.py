"""A story is the steps that were taken. It can be written down, told again, and shortened."""

import ast
import contextlib
import inspect
import traceback

from tests.oracle.steps import by_hand, changes, gate, junit, kernels, merges, suites, upkeep
from tests.oracle.team import Team
from tests.oracle.truth.runs import Settings, Violation

_ACTIONS = {}
for _module in (by_hand, changes, gate, junit, kernels, merges, suites, upkeep):
    for _name, _action in inspect.getmembers(_module, inspect.isfunction):
        if _action.__module__ == _module.__name__ and not _name.startswith("_"):
            _ACTIONS[_name] = _action


class Story:
    def __init__(self, settings):
        self.steps, self.team = [], Team(settings)
        self.violation = None
        """The violation that ended the story, if one did."""

    def take(self, action, **choices):
        if self.violation:
            return
        self.steps.append((action, _without_defaults(action, choices)))
        try:
            action(self.team, **choices)
        except Violation as violation:
            self.violation = violation
        except Exception as error:  # It belongs to this story as well, and can be shortened.
            self.violation = Violation(f"the oracle raises {error!r}", traceback.format_exc())

    @property
    def account(self):
        """What happened, what the commands printed, what is wrong, and the steps to replay."""
        ending = f"WRONG: {self.violation}" if self.violation else "No invariant is broken."
        return "\n".join([*self.team.transcript, "", ending, "", str(self)])

    def __str__(self):
        """One step on each line, as `parse` reads them."""
        lines = [_call("team", _without_defaults(Settings, self.team.settings._asdict()))]
        for action, choices in self.steps:
            lines.append(_call(action.__name__, choices))
        return "\n".join(lines)


def _without_defaults(function, choices):
    parameters = inspect.signature(function).parameters
    return {name: value for name, value in choices.items() if value != parameters[name].default}


def _call(name, choices):
    return f"{name}({', '.join(f'{choice}={value!r}' for choice, value in choices.items())})"


def parse(text):
    """The settings and the steps of a story that was written down."""
    calls = []
    for statement in ast.parse(inspect.cleandoc(text)).body:
        choices = {word.arg: ast.literal_eval(word.value) for word in statement.value.keywords}
        calls.append((statement.value.func.id, choices))
    (_, settings), *steps = calls
    return Settings(**settings), [(_ACTIONS[name], choices) for name, choices in steps]


def replay(settings, steps):
    story = Story(settings)
    with contextlib.closing(story.team):
        for action, choices in steps:
            story.take(action, **choices)
    return story


def shortened(story):
    """Drop each step, setting and choice that is not needed for a violation of the same kind."""

    def simpler(settings, steps):
        other = replay(settings, steps)
        return other if other.violation and other.violation.kind == story.violation.kind else story

    length = None
    while length != len(story.steps):
        length = len(story.steps)
        for index in reversed(range(length - 1)):
            story = simpler(story.team.settings, story.steps[:index] + story.steps[index + 1 :])
    for name in _without_defaults(Settings, story.team.settings._asdict()):
        settings = story.team.settings._replace(**{name: Settings._field_defaults[name]})
        story = simpler(settings, story.steps)
    for index, (_, choices) in enumerate(story.steps):
        for name in choices:
            steps = [(action, dict(kept)) for action, kept in story.steps]
            if index < len(steps):
                del steps[index][1][name]
                story = simpler(story.team.settings, steps)
    return story
