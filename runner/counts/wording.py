"""Losses in words: a problem for a large one and a note for a small one, with the next step."""

from collections.abc import Iterator, Sequence

from runner.counts.losses import Loss, Reckoning
from runner.model.facts import family_label
from runner.model.problems import Problem, ProblemKind
from runner.model.runs import Run, RunInfo
from runner.support.files import shown
from runner.support.text import count, some
from runner.table.counts import CountsFolder, Subject

_LEAST_GROWTH = 10


def describe(loss: Loss, where: str = "") -> str:
    """Such as `a.py ran 30 tests before and runs 3 now (gone: a.py::test_x and 26 more)`."""
    left = loss.out_of - loss.lost
    of_them = " of them" if loss.now.ran > left else ""
    words = f"{loss.file}{where} ran {count(loss.out_of, 'test')} before"
    words += f" and runs {left:,}{of_them} now"
    names = [str(test.key) for test in loss.tests]
    return f"{words} (gone: {some(names, 1)})" if names else words


def place_among(info: RunInfo, everyone: Sequence[RunInfo]) -> str:
    """Such as ` in default gfx942`: suite and family, as far as the other runs differ in them."""
    suite = info.suite if len({other.suite for other in everyone}) > 1 else ""
    family = family_label(info.facts, [other.facts for other in everyone])
    place = f"{suite} {family}".strip()
    return f" in {place}" if place else ""


def problems_of(
    losses: Sequence[Loss], reckoning: Reckoning, where: str, accept_command: str
) -> Iterator[Problem]:
    for loss in losses:
        if loss.is_problem:
            what = "; ".join([describe(loss, where), *_likely_causes(loss, reckoning)])
            yield Problem(ProblemKind.LOST_TESTS, loss.file, what, _remedy(loss, accept_command))


def notes_on_losses(losses: Sequence[Loss], where: str) -> Iterator[str]:
    for loss in losses:
        if loss.is_forgiven:
            yield f"{describe(loss, where)}, as in the baseline"
        elif not loss.is_problem:
            yield describe(loss, where)


def how_to_accept_small(losses: Sequence[Loss], accept_command: str) -> Iterator[str]:
    """The command accepts every loss, so it is offered here only if all of them are small."""
    if any(loss.is_of_whole_file for loss in losses) and not any(loss.is_large for loss in losses):
        yield f"small losses add up until they fail a run; to accept them: {accept_command}"


def notes_on_counts(reckoning: Reckoning, folder: CountsFolder) -> Iterator[str]:
    info = reckoning.night.info
    subject = Subject.of(info)
    lender = subject.nearest_among(list(folder.files))
    if lender and reckoning.losses and subject not in folder.files:
        path = shown(folder.files[lender].path)
        yield f"{info.suite} has no counts for {info.family_name}, so {path} is used"
    if grown := _files_that_doubled(reckoning):
        yield f"far more tests run than before in {some(grown)}; `add --write` raises the counts"


def _files_that_doubled(reckoning: Reckoning) -> list[str]:
    """Such a file may have gained tests by mistake, and its count guards little."""
    known, grown = reckoning.known, []
    for file in sorted(known.keys() & reckoning.night.files):
        before, now = known[file].ran + known[file].skipped, reckoning.tally.count(file).ran
        if now >= max(2 * before, _LEAST_GROWTH):
            grown.append(f"{file} ({before:,} to {now:,})")
    return grown


def absent_families(runs: Sequence[Run], folder: CountsFolder) -> Iterator[str]:
    """For a merge with no plan: a note on each family that has counts of its suites, and no run."""
    present = {Subject.of(run.info) for run in runs}
    suites = {(subject.facts.suite, subject.sample) for subject in present}
    for subject, file in folder.files.items():
        if subject not in present and (subject.facts.suite, subject.sample) in suites:
            family = " ".join(filter(None, subject.facts.family))
            yield (
                f"these runs lack {subject.facts.suite} on {family}; if that family is retired, "
                f"delete {shown(file.path)}"
            )


def _remedy(loss: Loss, accept_command: str) -> str:
    if loss.is_of_whole_file:
        return f"if all lost tests are expected, accept them: {accept_command}"
    return "if the loss is expected, run the whole file, and accept it from that run"


def _likely_causes(loss: Loss, reckoning: Reckoning) -> Iterator[str]:
    are_all_skipped = loss.tests and all(test.now == "skipped" for test in loss.tests)
    if not are_all_skipped and (gainers := _files_that_gained(reckoning)):
        yield f"tests may have moved to {some(gainers)}"
    before = _devices_of(reckoning.earlier.info) if reckoning.earlier else None
    now = _devices_of(loss.info)
    if before is not None and now is not None and before > now:
        yield (
            f"the earlier night had {count(before, 'device')} and this one has {now} (if "
            "these machines are meant to differ, tell them apart with a fact of your own)"
        )


def _devices_of(info: RunInfo) -> int | None:
    devices = info.facts.devices or ""
    return int(devices) if devices.isdecimal() else None


def _files_that_gained(reckoning: Reckoning) -> list[str]:
    """Each file that is new or runs more tests than before, the largest gain first."""
    gains = {}
    for file, now in reckoning.tally.counts.items():
        before = reckoning.known.get(file)
        if before is None and now.ran:
            gains[f"{file} (new, with {now.ran:,})"] = now.ran
        elif before and now.ran > before.ran:
            gains[f"{file} ({now.ran - before.ran:,} more)"] = now.ran - before.ran
    return sorted(gains, key=lambda words: (-gains[words], words))
