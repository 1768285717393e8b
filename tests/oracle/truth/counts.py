"""What the team has committed to `counts/` with `add`, and which losses it has accepted."""

import json
import re
from dataclasses import replace
from pathlib import Path

import yaml

from tests.oracle.truth.losses import loss_of
from tests.oracle.truth.memory import (
    Memory,
    borrowed,
    first_name,
    has_run_in_full,
    hearsay,
    is_excused,
    loosened,
    renames_between,
    sighting_of,
    what_it_knows,
)
from tests.oracle.truth.runs import Violation
from tests.oracle.world import Family


class Counts:
    def __init__(self):
        self.memory = Memory()
        self._accepted = {}
        """For a family and a file: the night whose loss was accepted. No older one counts."""
        self._doubted = {}
        """The same, where it is open whether there was a loss to accept."""
        self._heard = Memory()

    def hear_of(self, run, table):
        """A loss since any night is a true one, by whatever way torchgate has learnt of it."""
        self._heard |= hearsay(run, table)

    def held_to(self, run):
        """For each file: the sightings that may be held against the run."""
        memory = self.standing(run.memory | self.memory)
        older = tuple(sighting for sighting in self._heard.sightings if sighting.day < run.day)
        heard = replace(self._heard, sightings=older)
        return self._by_file(heard | memory | borrowed(run, memory), run)

    def add(self, runs, table, accepts=lambda name: False):
        """Follow `add --write`. `accepts` says of a file whether its loss is to be accepted."""
        before = self.memory
        for family in sorted({run.family for run in runs}):
            nights = [run for run in runs if run.family == family]
            memory = renames_between(nights)
            for run in nights:
                # A family's first night may be held to counts that another has committed since.
                memory |= loosened(borrowed(run, self.standing(memory | run.memory | before)))
                memory |= what_it_knows(run, table)
                memory |= borrowed(run, self.standing(memory | before))
            self._commit(nights, memory, table, accepts)

    def _commit(self, nights, memory, table, accepts):
        family = nights[0].family
        by_file = self._by_file(memory | self.memory, nights[-1])
        sightings = [other for other in self.memory.sightings if other.family != family]
        for name, known in by_file.items():
            whole = [run for run in nights if _speaks_of(run, name, table)]
            if whole and accepts(name) and _leaves_it_open(whole[-1], nights):
                self._doubted[family, name] = whole[-1].day
                known = [replace(sighting, is_binding=False) for sighting in known]
            elif whole and accepts(name):
                known = self._accept(whole[-1], name, known, table)
            sightings += [replace(sighting, file=name, is_committed=True) for sighting in known]
        self.memory = Memory(tuple(sightings))
        for old_name in memory.renames:  # Its count has moved, and no older night brings it back.
            if not nights[-1].world.file(old_name):
                self._doubted[family, old_name] = nights[-1].day

    def _accept(self, run, name, known, table):
        place, loss = (run.family, name), loss_of(run, name, known, table)
        if run.day < self._accepted.get(place, 0) or not loss.most:
            return known
        now = sighting_of(run, name, table)
        if loss.least and has_run_in_full(run, name, table):
            self._accepted[place] = run.day
            return [now]
        self._doubted[place] = run.day
        return [*(replace(sighting, is_binding=False) for sighting in known), now]

    def standing(self, memory):
        sightings = []
        for sighting in memory.sightings:
            sightings += self._unless_overruled(sighting, sighting.file)
        return replace(memory, sightings=tuple(sightings))

    def _by_file(self, memory, run):
        """A loss may have been accepted under a file's old name, or under its new one."""
        by_file = {}
        for name, known in self.standing(memory).by_file(run).items():
            for sighting in known:
                for standing in self._unless_overruled(sighting, name):
                    by_file.setdefault(name, []).append(standing)
        return by_file

    def _unless_overruled(self, sighting, name):
        """An accepted loss overrules every older night, apart from today's own lines."""
        place = sighting.family, name
        if sighting.is_committed:
            return [sighting]
        if sighting.day < self._accepted.get(place, 0):
            return []
        is_doubted = sighting.day < self._doubted.get(place, 0)
        if not any(other.family == sighting.family for other in self.memory.sightings):
            # A family with no counts yet may start from those of another, which accepted the loss.
            days = [day for (_, file), day in self._accepted.items() if file == name]
            is_doubted |= sighting.day < max(days, default=0)
        return [replace(sighting, is_binding=False) if is_doubted else sighting]

    def check_lines(self, command, texts):
        """A line is as high as the best night that was committed, and no higher than them all."""
        lines = _lines_in(texts)
        for path in (path for path in texts if "counts" in path):
            platform, arch, release, python = _family_of(texts[path])
            name = rf"/[a-z]+-{platform}-{arch}-linux-py{python}-torch{release}\.txt$"
            if not re.search(name, Path(path).as_posix()):
                raise Violation(f"`{command}` gives a counts file another name", path)
        for place in {(s.family, s.file) for s in self.memory.sightings}:
            known = [s for s in self.memory.sightings if (s.family, s.file) == place]
            least = max((len(sighting.ran) for sighting in known if sighting.is_binding), default=0)
            most = len({test for sighting in known for test in sighting.ran})
            if not (least <= lines.get(place, 0) <= most or _has_moved(lines, *place)):
                how = "low" if lines.get(place, 0) < least else "high"
                detail = f"{place[1]} on {place[0]} should be from {least} to {most}"
                raise Violation(f"`{command}` leaves a count that is too {how}", detail)


def _leaves_it_open(run, nights):
    """The run was stopped, or only a later night may know of its loss."""
    return run.flaw or (run is not nights[-1] and not run.earlier)


def _speaks_of(run, name, table):
    """A night on which the file could not be imported leaves the word to the one before it."""
    has_failed_at_import = is_excused(run, name, table) and not run.skips_file(name)
    return run.scope.has_all_of(name) and not has_failed_at_import


def check_none_is_lowered(before, after):
    lines = _lines_in(after)
    for (family, name), count in _lines_in(before).items():
        if lines.get((family, name), 0) < count and not _has_moved(lines, family, name):
            raise Violation("`add` lowers a count", f"{name} on {family}")


def _has_moved(lines, family, name):
    """Whether the file has no count under this name, and one under another of its names."""
    counted = {first_name(file) for (owner, file), ran in lines.items() if owner == family and ran}
    return not lines.get((family, name)) and first_name(name) in counted


def check_renamed_files(texts, runs):
    """A file that was plainly renamed between two of the runs has no count under its old name."""
    lines = _lines_in(texts)
    for family in {run.family for run in runs}:
        nights = [run for run in runs if run.family == family]
        for old, (_, is_sure) in renames_between(nights).renames.items():
            if is_sure and lines.get((family, old)) and not nights[-1].world.file(old):
                raise Violation("`add` leaves a count behind at a rename", old)


def check_comments(command, before, after):
    for path, text in before.items():
        comments = set(re.findall(r"# .*", text)) if "counts" in path else set()
        if not comments <= set(re.findall(r"# .*", after[path])):
            raise Violation(f"`{command}` drops a comment from the counts", path)


def families_in(texts):
    return {_family_of(text) for path, text in texts.items() if "counts" in path}


def _family_of(text):
    facts = json.loads(re.search(r"^facts: (.*)", text, re.MULTILINE)[1])
    return Family(facts["platform"], facts["arch"], facts["torch"], facts["python"])


def _lines_in(texts):
    lines = {}
    for text in (text for path, text in texts.items() if "counts" in path):
        family = _family_of(text)
        for name, line in (yaml.load(text, yaml.CBaseLoader).get("files") or {}).items():
            lines[family, name] = int(line if isinstance(line, str) else line["ran"])
    return lines
