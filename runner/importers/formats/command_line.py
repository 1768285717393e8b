"""The options that leave tests out, in a script or alone: `-k`, `--deselect`, `--ignore`, `-x`."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.importers.items import Item, Pattern, Prefix, Reason, SourceList, Substrings, excerpt
from runner.importers.keyword_string import left_out_by
from runner.importers.programs import require_a_shell_script
from runner.importers.shell_script import Script, Word
from runner.model.ids import NOT_FILES
from runner.model.selectors import Selector, glob
from runner.pytorch.roots import suite_file
from runner.table.loader import parse_selector

_OPTION = re.compile(
    r"""(?<![\w-])(--(?:ignore-glob|ignore|deselect|exclude|pytest-k-expr)|-[kmx])(?![\w-])"""
)
_RUNNER = re.compile(r"(.*/)?(pytest|py\.test|run_test\.py)")
_ASSIGNED = re.compile(r"^(\w+\+?=)?\[?")
# A text that is just `not a and not b`, perhaps after `-k`, and has no other option.
_BARE_EXPRESSION = re.compile(
    r"""\s*(?:-k\s(?!\s*["']))?((?!.*\s-[-k])[\s("']*not[\s(].*)""", re.DOTALL
)
# An argument that names tests to run: a file, a node id, a folder, or a name for run_test.py.
_TESTS = re.compile(r"[^-=]\S*\.py(::.+)?|(\./)?test/[\w/]+|(\w+/)*test_\w+")
# The values of --ignore and --ignore-glob. `--ignore E501` is a linter's, and names no path.
_PATH = r"(.*/test/)?(?![A-Z]+\d)[\w./\\-]+"
_PATTERN = r"(.*/test/)?[\w./\\*-]+"
_RUN_TEST_OPTIONS = ("-x", "--exclude")
_KEYWORD_OPTIONS = ("-k", "--pytest-k-expr")
# The curly quotes and no-break spaces of a command that was copied from a web page.
_PLAIN_TEXT = {0x201C: '"', 0x201D: '"', 0x2018: "'", 0x2019: "'", 0xA0: " "}


@dataclass(frozen=True)
class _Option:
    name: str
    value: str
    word: Word


@dataclass(frozen=True)
class _Call:
    """A command that runs tests."""

    runner: Word
    tests: list[Selector]
    """The files and tests that the command names."""


def looks_like_it(text: str) -> bool:
    options, _ = _options_and_other_words(_script(text).words)
    return any(map(_leaves_tests_out, options))


def _leaves_tests_out(option: _Option) -> bool:
    if option.name in _KEYWORD_OPTIONS:
        return bool(re.search(r"\bnot\b", option.value))
    return option.name != "-m"


def read(name: str, text: str, skip_list: SourceList) -> None:
    require_a_shell_script(name, text.splitlines())
    script = _script(text)
    options, others = _options_and_other_words(script.words)
    only_keywords = all(option.name in _KEYWORD_OPTIONS for option in options)
    skip_list.format = "a -k expression" if only_keywords else "command-line options"
    for line, comment in script.comments.items():
        if _OPTION.match(comment) or ".py::" in comment:
            skip_list.remark(f"{name}:{line}", f"commented out, so left out: {comment}")
    calls = _calls(others, skip_list.roots)
    for word in others:
        if ".py::" in word.text and word.command not in calls:
            skip_list.drop(f"{name}:{word.line}", f"{word.text} follows no --deselect")
    for option in options:
        place = f"{name}:{option.word.line}"
        try:
            _check_it_always_applies(option, options, calls, script)
            _read_option(name, option, calls, skip_list)
        except ValueError as error:
            skip_list.drop(place, f"{option.name} {excerpt(option.value)}: {error}")


def _read_option(
    name: str, option: _Option, calls: dict[int, _Call], skip_list: SourceList
) -> None:
    """Import what one of a script's options leaves out. Raises ValueError if that is unclear."""
    place, reason = f"{name}:{option.word.line}", Reason.of(option.word.comment, name)
    own_call = calls.get(option.word.command)
    # Among several commands, a -k applies only to the files that its own command names.
    scopes = [test.file for test in own_call.tests] if own_call and len(calls) > 1 else []
    if len(calls) > 1 and not scopes:
        skip_list.remark(name, "several commands run tests here; the entries apply to them all")
    other_calls = [call for call in calls.values() if call is not own_call]
    for target in _targets(option, scopes or ["*"], place, skip_list):
        _check_no_other_call_runs(target, other_calls)
        skip_list.items.append(Item(place, target, reason))


def excluded_file(name: str) -> list[Prefix]:
    """What a name after run_test.py's `--exclude` means."""
    if not re.fullmatch(r"[\w./-]+", name):
        raise ValueError("this is not the name of a test file")
    return [Prefix(_checked_selector(name, ()))]


def _script(text: str) -> Script:
    """Read the text as a script. An expression that stands alone is put after a -k first."""
    text = text.translate(_PLAIN_TEXT)
    code = re.sub(r"(?m)(^|\s)#.*$|^```.*", "", text)
    if bare := _BARE_EXPRESSION.match(code):
        text = '-k "{}"'.format(re.sub(r"""(?m)["']|\\$""", " ", bare[1]))
    return Script(text, _OPTION)


def _options_and_other_words(words: Sequence[Word]) -> tuple[list[_Option], list[Word]]:
    """The options that choose tests, each with one value, and all other words."""
    options, others = [], []
    for command in _by_command(words).values():
        open_option = ""  # The option that the next word is a value of.
        runner = ""
        for word in command:
            text = word.text.rstrip("," if "[" in word.text else ",]")  # as in a TOML list
            unassigned = _ASSIGNED.sub("", text)
            option = _OPTION.match(unassigned)
            if option and _is_option(option[0], runner):
                open_option, text = option[0], unassigned[option.end() :].removeprefix("=")
            elif text.startswith("-") or not open_option:
                open_option = ""
                if _RUNNER.fullmatch(text):
                    runner = text
                others.append(word)
            if open_option and text:
                options.append(_Option(open_option, text, word))
                if open_option not in _RUN_TEST_OPTIONS:  # Only those take several values.
                    open_option = ""
    return options, others


def _by_command(words: Sequence[Word]) -> dict[int, list[Word]]:
    commands: dict[int, list[Word]] = {}
    for word in words:
        commands.setdefault(word.command, []).append(word)
    return commands


def _is_option(name: str, runner: str) -> bool:
    """`-x` means something else to pytest, and `-m` to Python. `runner` is the program so far."""
    if name in _RUN_TEST_OPTIONS:
        return runner.endswith("run_test.py")
    return name != "-m" or bool(runner)


def _calls(words: Sequence[Word], roots: Sequence[Path]) -> dict[int, _Call]:
    """The commands that run tests, by their number."""
    calls = {}
    for number, command in _by_command(words).items():
        runner = next((word for word in command if _RUNNER.fullmatch(word.text)), None)
        is_installing = any(word.text == "install" for word in command)
        if runner and not is_installing:
            arguments = [word.text for word in command if word is not runner]
            tests = [_selector(text, roots) for text in arguments if _TESTS.fullmatch(text)]
            calls[number] = _Call(runner, tests)
    return calls


def _check_it_always_applies(
    option: _Option, options: list[_Option], calls: dict[int, _Call], script: Script
) -> None:
    """Raises ValueError unless the option, as it is written, reaches pytest in every run."""
    word = option.word
    # An option in a variable needs both its assignment and a use of the variable.
    uses = [] if word.command in calls else script.uses_of_variable_with(word)
    for branches in [call.runner.branches for call in calls.values()] or [()]:
        is_used = not uses or any(use.runs_whenever(branches) for use in uses)
        if not (word.runs_whenever(branches) and is_used):
            raise ValueError("it depends on a shell condition; import that line alone, with --when")
    if re.search(r"\$|\{\{", option.value.rpartition("/test/")[2]):
        raise ValueError("it holds a variable; give the text as pytest gets it")
    if word.command in calls and option.name in _KEYWORD_OPTIONS:
        of_the_command = [other for other in options if other.word.command == word.command]
        keywords = [other for other in of_the_command if other.name in _KEYWORD_OPTIONS]
        if option is not keywords[-1]:
            raise ValueError("pytest obeys only the last -k of a command")


def _targets(
    option: _Option, scopes: list[str], place: str, skip_list: SourceList
) -> Iterator[Pattern]:
    name, value = option.name, option.value
    if name in _KEYWORD_OPTIONS:
        groups, flaws = left_out_by(value)
        for flaw in flaws:
            skip_list.drop(place, flaw)
        for words, scope in itertools.product(groups, scopes):
            yield Substrings(words, scope)
    elif name == "-m":
        raise ValueError("a table cannot name markers; put this in a suite's pytest_flags")
    elif name in _RUN_TEST_OPTIONS:
        yield from excluded_file(value)
    elif name == "--deselect" and "*" not in value:
        selector = _checked_selector(value, skip_list.roots)
        yield selector if value.endswith(".py") else Prefix(selector)
    elif not re.fullmatch(_PATTERN if name == "--ignore-glob" else _PATH, value):
        raise ValueError("this is not a path or a pattern that a selector can express")
    else:
        yield _checked_selector(value, skip_list.roots)


def _check_no_other_call_runs(target: Pattern, calls: Sequence[_Call]) -> None:
    """Scripts often leave tests out of one command, in order to run them in another."""
    selector = target.selector if isinstance(target, Prefix) else target
    if not isinstance(selector, Selector):
        return
    for call in calls:
        for test in call.tests:
            if test == selector or (not selector.name and glob(selector.file, test.file)):
                raise ValueError(f"line {call.runner.line} runs {test} by itself")


def _selector(argument: str, roots: Sequence[Path]) -> Selector:
    """The selector for an argument that is a folder, a file or a node id."""
    path, separator, test = argument.partition("::")
    last = re.split(r"[/\\]", path)[-1]
    is_file = last in NOT_FILES or last.startswith("test_") or bool(re.search(r"[.*]", last))
    file = suite_file(path if is_file else f"{path.rstrip('/')}/", roots) or "*"
    return Selector.of(f"{file}{separator}{test}".removesuffix("::"))


def _checked_selector(argument: str, roots: Sequence[Path]) -> Selector:
    """Raises ValueError if the table cannot hold it."""
    return parse_selector(str(_selector(argument, roots)))
