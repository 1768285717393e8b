"""What each file has lost, and what the user must be told of it.

The docs promise two things, and a loss is known to lie between them. A file has lost at least what
its number has fallen by, and the tests of the earlier night that now skip. It has lost at most the
tests that once ran and no longer do. The two are the same unless tests came while others went.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from tests.oracle.truth.memory import has_run_in_full, is_excused, sighting_of
from tests.oracle.truth.runs import Violation

_NAMED = re.compile(r"(\S+\.py)[^;]* ran [\d,]+ tests? before")
_COUNTED = re.compile(r"lost: ([\d,]+) test")


class Loss(NamedTuple):
    least: int = 0
    most: int = 0
    must_fail: bool = False
    may_fail: bool = False
    renamed: int = 0
    """Beside a true loss, these tests may be counted too, since their old ids are gone."""


def is_large(lost, out_of):
    return lost > out_of / 2 or (lost > out_of / 10 and lost > 5)


def loss_of(run, name, known, table):
    """`known` has the sightings of the file that may be held against the run."""
    is_owed = run.scope.has_file(name) or not run.world.file(name)
    if not is_owed or (is_excused(run, name, table) and not run.skips_file(name)):
        return Loss()
    now = sighting_of(run, name, table)
    certain = []
    if has_run_in_full(run, name, table) and not _is_missing_tests(run, name, table):
        if binding := [sighting for sighting in known if sighting.is_binding]:
            best = max(binding, key=lambda sighting: (len(sighting.ran), sighting.skipped))
            # A skip that has been lifted since may have had no test behind it any more.
            skipped = min(sighting.skipped for sighting in binding if sighting.day >= best.day)
            certain.append(_fall(replace(best, skipped=skipped), now))
        certain += _skipped_since_last_night(run, now, known, table)
    gone = _gone(run, now, known, table)
    renamed = _renamed(now, known)
    sizes = [len(now.ran) - renamed + gone]
    for sighting in known:
        sizes.append(sum(_is_owed(run, key, table) for key, _ in sighting.ran.values()))
    possible = [(gone, min(sizes)), *certain]
    if any(sighting.file != name and not sighting.is_binding for sighting in known):
        possible.append((gone, gone))  # Some of its tests may be taken for those of a new file.
    if run.scope.has_all_of(name):
        possible += [_fall(sighting, now) for sighting in known]
        possible += [_fall(_at_full_size(sighting, known), now) for sighting in known]
    return Loss(
        least=max((lost for lost, _ in certain), default=0),
        most=max(lost for lost, _ in possible),
        must_fail=any(is_large(*reading) for reading in certain),
        may_fail=any(is_large(*reading) for reading in possible),
        renamed=renamed,
    )


def _renamed(now, known):
    renamed = set()
    for sighting in known:
        for identity, (key, _) in sighting.ran.items():
            if identity in now.ran and now.ran[identity][0] != key:
                renamed.add(identity)
    return len(renamed)


def _fall(before, now):
    """The tests that are lost by number, and out of how many."""
    out_of = len(before.ran) - max(0, now.skipped - before.skipped)
    return max(0, out_of - len(now.ran)), max(0, out_of)


def _at_full_size(sighting, known):
    """By number, a skipped test that is deleted may be one that ran before the table skipped it."""
    size = max(len(other.ran) + other.skipped for other in known)
    return replace(sighting, skipped=size - len(sighting.ran))


def _skipped_since_last_night(run, now, known, table):
    """No new test makes up for one that PyTorch has begun to skip."""
    readings = []
    for sighting in known:
        is_of_last_night = run.earlier and run.earlier.family == run.family
        if is_of_last_night and sighting.day == run.earlier.day and sighting.is_binding:
            keys = [key for key, _ in sighting.ran.values() if _is_owed(run, key, table)]
            skipped = [key for key in keys if run.results.get(key) and not run.ran(key)]
            readings.append((len(skipped), max(len(keys), len(now.ran)) + len(skipped)))
    return readings


def _gone(run, now, known, table):
    gone = set()
    for sighting in known:
        for identity, (key, test) in sighting.ran.items():
            key = key._replace(id=key.id.replace(key.file, now.file))
            if run.scope.has_test(key, test) and not run.ran(key):
                is_renamed = identity in now.ran and _sees_renames(run, now.file)
                if not is_renamed and (key not in run.cases or _is_owed(run, key, table)):
                    gone.add(identity)
    return len(gone)


def _sees_renames(run, name):
    """That takes the whole file on both nights. A rerun on another build is compared with none."""
    nights = filter(None, (run, run.earlier))
    return run.scope.only is None and all(night.scope.has_all_of(name) for night in nights)


def _is_owed(run, key, table):
    return not _is_skipped_today(run, key, table)


def _is_skipped_today(run, key, table):
    return run.listing(key, table).expect == "skip"


def _is_missing_tests(run, name, table):
    keys = [key for key in (*run.cases, *run.gone) if key.file == name]
    return any(not run.results.get(key) and _is_owed(run, key, table) for key in keys)


def losses_of(run, table, counts):
    held_to = counts.held_to(run)
    return {name: loss_of(run, name, known, table) for name, known in held_to.items()}


def check_losses(answer, run, table, counts, *, new_only):
    """Each file that has lost tests is named, and no other. Returns those that are problems."""
    losses = losses_of(run, table, counts)
    if new_only:
        losses = {name: _if_new(run, name, loss, table, counts) for name, loss in losses.items()}
    problems, notes = (_files_in(answer.report[part]) for part in ("problems", "notes"))
    says = f"`{answer.command}`"
    for name in sorted({*losses, *problems, *notes}):
        loss = losses.get(name, Loss())
        if loss.must_fail and name not in problems:
            raise Violation(f"{says} lets a large loss pass", f"{name}: {loss}")
        if loss.least and name not in problems | notes:
            raise Violation(f"{says} does not name a file that has lost tests", f"{name}: {loss}")
        if name in problems | notes and not loss.most:
            raise Violation(f"{says} sees a loss where there is none", name)
        if name in problems and not loss.may_fail:
            raise Violation(f"{says} fails for a loss that it should let pass", f"{name}: {loss}")
    counted = _COUNTED.search(answer.last_line)
    number = int(counted[1]) if counted else 0
    least = sum(losses[name].least for name in notes if not new_only)
    most = sum(losses[name].most + losses[name].renamed for name in notes)
    if not least <= number <= most:
        raise Violation(f"{says} miscounts the small losses", answer.last_line)
    return problems


def _if_new(run, name, loss, table, counts):
    """Under --new-only, a large loss passes if the baseline has one, and tonight adds none."""
    earlier = run.earlier
    if earlier.flaw or (earlier.world.file(name) is None and run.world.file(name)):
        return loss._replace(must_fail=False)  # The baseline's own loss is not known.
    old = loss_of(earlier, name, counts.held_to(run)[name], table)
    last_night = sighting_of(earlier, name, table)
    further = loss_of(run, name, [last_night], table)
    has_grown_large = bool(further.least) and not old.may_fail
    must_fail = loss.must_fail and (further.must_fail or has_grown_large)
    added = loss.least - old.least  # By number, this may include tests that last night skipped.
    adds_much = is_large(added, added + len(sighting_of(run, name, table).ran))
    is_forgiven = old.must_fail and not (further.may_fail or adds_much)
    return loss._replace(must_fail=must_fail, may_fail=loss.may_fail and not is_forgiven)


def _files_in(sentences):
    return {match[1] for sentence in sentences if (match := _NAMED.search(sentence))}
