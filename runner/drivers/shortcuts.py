"""Reading the notes that say which shortcuts a launch's processes took, and from when on."""

import re

from runner.drivers.launch import Launch
from runner.drivers.log import Section
from runner.model.shortcuts import Shortcut
from runner.support.files import text_if_any

_NAMES = "|".join(shortcut.value for shortcut in Shortcut)
_NOTE = re.compile(rf"({_NAMES}) (\d+) (\d+\.\d+)\n")


def shortcuts_since(launch: Launch, section: Section) -> dict[Shortcut, float]:
    """When each shortcut was first taken, while the file of `section` was running."""
    since: dict[Shortcut, float] = {}
    for name, log_size, time in _NOTE.findall(text_if_any(launch.shortcut_notes)):
        is_of_a_later_file = section.end is not None and int(log_size) > section.end
        if int(log_size) >= section.start and not is_of_a_later_file:
            since.setdefault(Shortcut(name), float(time))
    return since
