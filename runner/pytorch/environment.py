"""Environment variables: those that are removed, set, narrowed to a device, and recorded."""

import os
import re
from collections.abc import Iterable, Mapping

from runner.model.plan import digest
from runner.pytorch.switches import OF_THE_JOB, OF_THE_MACHINE, RECORDED, REMOVED, REPLAYED
from runner.secrets.patterns import is_secret
from runner.secrets.text import Secrets
from runner.support.text import printable

# The variables that torchgate sets, unless the user does. They fix what would otherwise depend on
# chance or on the machine.
FIXED = {
    "PYTHONHASHSEED": "1",  # Some tests take their cases from a set, and number them.
    "OMP_NUM_THREADS": "4",  # Rounding depends on it, and some tests fail with fewer threads.
    "PYTORCH_HYPOTHESIS_PROFILE": "pytorch_ci",  # PyTorch would choose this if CI were set.
}
_PLAIN_VALUE = re.compile(r"[\w.,:+-]{0,200}")
_LONGEST_VALUE = 1000


def inherited() -> dict[str, str]:
    """The caller's variables, as the tests get them."""
    variables = {name: value for name, value in os.environ.items() if name not in REMOVED}
    # It is meant for torchgate, and would colour the tests' messages.
    variables.pop("FORCE_COLOR", None)
    return variables | {name: value for name, value in FIXED.items() if _is_unset_or_random(name)}


def ignored() -> list[str]:
    """The user's variables that torchgate removes or replaces. CI is too common to mention."""
    removed = [name for name in REMOVED if name != "CI"]
    replaced = [name for name in FIXED if _is_unset_or_random(name)]
    return [name for name in removed + replaced if os.environ.get(name)]


def _is_unset_or_random(name: str) -> bool:
    return os.environ.get(name, "") in ("", "random")


def recorded(
    inherited: Mapping[str, str], of_suite: Mapping[str, str], files: Iterable[str] = ()
) -> dict[str, str]:
    """What a run folder says of the environment of the tests in `files`.

    A variable that only the suite sets may hold anything, so a digest stands for its value.
    """
    variables = {**inherited, **of_suite}
    secrets = Secrets.of(variables, public=files)
    record = {}
    for name, value in sorted(variables.items()):
        text = printable(secrets.masked(value))[:_LONGEST_VALUE]
        if is_secret(name) and (RECORDED.match(name) or name in of_suite):
            record[name] = "(secret)"
        elif RECORDED.match(name) or (name in of_suite and name in REMOVED):
            record[name] = text
        elif name in of_suite:
            record[name] = f"(digest {digest(text)})"
    return record


def replayable(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that are safe to take from somebody else's run folder."""
    names = [name for name in REPLAYED if name in variables]
    return {name: variables[name] for name in names if _PLAIN_VALUE.fullmatch(variables[name])}


def differences(
    then: Mapping[str, str], now: Mapping[str, str], *, with_paths: bool = True
) -> list[str]:
    """`NAME is 4, and was 1` for each variable that differs, unless it says where a job ran."""

    def matters(name: str) -> bool:
        is_local = OF_THE_JOB.search(name) or (not with_paths and OF_THE_MACHINE.search(name))
        return not (is_local and (RECORDED.match(name) or name in REMOVED))

    return [
        f"{name} is {now.get(name, 'unset')}, and was {then.get(name, 'unset')}"
        for name in sorted({*then, *now})
        if then.get(name) != now.get(name) and matters(name)
    ]


def prepend(variables: Mapping[str, str], name: str, folder: object) -> dict[str, str]:
    """A search path with one more folder at its front."""
    return {name: os.pathsep.join(filter(None, (str(folder), variables.get(name))))}
