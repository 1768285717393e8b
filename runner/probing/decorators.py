"""`probe --decorators`: running the decorated tests from a copy of the source, and the patch."""

import contextlib
import dataclasses
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.attempts.job import Job
from runner.execution.execute import Executed
from runner.model.behaviour import has_passed
from runner.model.messages import headline
from runner.model.records import Outcome, Record, that_count
from runner.plugin.config import Scope
from runner.probing import decorator_sites
from runner.probing.decorator_sites import INTERNAL, Site
from runner.probing.jobs import ProbeScope, repeating_job
from runner.probing.states import State, state_of
from runner.pytorch.checkout import Checkout
from runner.pytorch.platforms import platform_named
from runner.pytorch.suites_yaml import SuitesFile
from runner.pytorch.target import Target
from runner.support.errors import UserError
from runner.support.files import write_atomically
from runner.support.text import count, some

PATCH, INSTALLED_PATCH = "decorators.patch", "installed-torch.patch"


@dataclass(frozen=True)
class DecoratorSites:
    sites: dict[int, Site]
    """By the number with which the test processes report each."""
    users: dict[int, set[str]]
    """For each site, the launched files in which its tests may be."""


@dataclass(frozen=True)
class DecoratorResult:
    site: Site
    state: State
    detail: str


def find_decorators(target: Target, config: SuitesFile, include: Sequence[str]) -> DecoratorSites:
    """The platform's skip decorators, or with `include` those that have tests in these files."""
    on_rocm = target.variables.get("PYTORCH_TEST_WITH_ROCM") == "1"
    platform = "rocm" if on_rocm else target.facts.platform or ""
    names = (*platform_named(platform).skip_decorators, *config.decorators.get(platform, ()))
    if not names:
        raise UserError(
            f"no skip decorators are known for platform {platform}; list them under 'decorators' "
            "in suites.yaml, or pass --fact platform=NAME"
        )
    sources = decorator_sites.read_sources(target)
    users = decorator_sites.Users(sources, target.checkout.files)
    sites = decorator_sites.find_sites(sources, names)
    if include:
        sites = [site for site in sites if users.of(site).intersection(include)]
    numbered = dict(enumerate(sites))
    return DecoratorSites(numbered, {number: users.of(site) for number, site in numbered.items()})


@contextlib.contextmanager
def undecorated_jobs(
    target: Target, decorators: DecoratorSites, probe: ProbeScope
) -> Iterator[list[Job]]:
    """Jobs on a temporary copy of the tests. Neither the checkout nor torch is changed."""
    files = set().union(*decorators.users.values())
    if probe.include:
        files &= set(probe.include)
    with tempfile.TemporaryDirectory(prefix="torchgate-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve()
        _copy(target.checkout.root, root)
        overlay = {}  # torch is not copied, so its modules are replaced as they are imported.
        for source in {site.source for site in decorators.sites.values()}:
            text = decorator_sites.marked(source, decorators.sites)
            if source.name.startswith(INTERNAL):
                overlay[_module(source.name)] = text
            else:
                (root / source.name).write_bytes(text.encode())
        copy = dataclasses.replace(target, known_checkout=Checkout(root))
        jobs = []
        for suite in probe.suites:
            if own_files := sorted(file for file in files if suite.phase_for(file)):
                files.difference_update(own_files)
                scope = Scope(probe.keyword, decorated=True)
                job = repeating_job(copy, suite, own_files, scope, probe)
                jobs.append(dataclasses.replace(job, overlay=overlay))
        yield jobs


def _module(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _copy(checkout: Path, root: Path) -> None:
    ignore = shutil.ignore_patterns("test-reports", "__pycache__")
    for path in checkout.iterdir():
        if path.name in ("test", "tools"):
            shutil.copytree(path, root / path.name, ignore=ignore, ignore_dangling_symlinks=True)
        elif path.is_file():
            shutil.copy(path, root)
        elif not path.name.startswith("."):
            with contextlib.suppress(OSError):  # Few tests need these, and Windows may refuse.
                (root / path.name).symlink_to(path, target_is_directory=True)


def decorator_results(
    decorators: DecoratorSites, executed: Sequence[Executed], probe: ProbeScope
) -> list[DecoratorResult]:
    """The state of each decorator, from the tests that stand under it."""
    records_by_site: dict[int, list[Record]] = {}
    fully_seen: set[str] = set()  # The files of which every decorated test is known.
    for done in executed:
        troubled = set()
        for record in done.run.records:
            for number in done.sites.get(record.key, []):
                records_by_site.setdefault(number, []).append(record)
            if record.id.is_file and not record.is_uneventful:
                troubled.add(record.id)
        if not done.run.info.problems:
            fully_seen |= done.run.info.files.keys() - troubled
    results = []
    for number, site in decorators.sites.items():
        unseen = sorted(decorators.users[number] - fully_seen)
        state, detail = _state_of_site(records_by_site.get(number, []), unseen, probe)
        results.append(DecoratorResult(site, state, detail))
    return sorted(results, key=lambda result: list(State).index(result.state))


def _state_of_site(
    records: list[Record], unseen: list[str], probe: ProbeScope
) -> tuple[State, str]:
    """A decorator is fixed only if all of its tests are known, and each has passed every time.

    `unseen` are the files that may have further tests under it.
    """
    by_state = {state_of(record.attempts): record for record in records}
    for state in (State.FAILING, State.FLAKY, State.UNKNOWN, State.SKIPPED, State.UNTRIED):
        if state in by_state:
            attempts = that_count(by_state[state].attempts)
            not_passed = [attempt for attempt in attempts if not has_passed(attempt)]
            return state, headline(not_passed[-1].message) if not_passed else ""
    for record in records:
        if any(attempt.outcome is Outcome.UNEXPECTED_SUCCESS for attempt in record.attempts):
            return State.SKIPPED, "it passes, but PyTorch expects it to fail"
    if unseen:
        return State.UNTRIED, f"it may also have tests in {some(unseen)}"
    if probe.keyword or probe.only:
        option = "-k" if probe.keyword else "--op or --dtype"
        return State.UNTRIED, f"{option} may leave out some of its tests"
    if not records:
        return State.GONE, "no test under it is collected here"
    if any(len(that_count(record.attempts)) < probe.repeat for record in records):
        return State.UNKNOWN, f"fewer than {probe.repeat} attempts"
    return State.FIXED, f"{count(len(records), 'test')} passed {probe.repeat}x"


def write_patches(fixed: Sequence[Site], checkout: Checkout, folder: Path) -> Mapping[Path, int]:
    """Write a patch for the checkout, and another for installed files that differ from it."""

    def is_in_checkout(site: Site) -> bool:
        path = checkout.root / site.source.name
        return path.is_file() and path.read_bytes().decode(errors="replace") == site.source.text

    written = {}
    for name, in_checkout in ((PATCH, True), (INSTALLED_PATCH, False)):
        sites = [site for site in fixed if is_in_checkout(site) == in_checkout]
        if sites or (folder / name).exists():  # An older patch must not be taken for today's.
            write_atomically(folder / name, decorator_sites.patch(sites))
        if sites:
            written[folder / name] = len(sites)
    return written
