"""`probe --decorators`: running the decorated tests from a copy of the source, and the patch."""

import contextlib
import dataclasses
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.attempts.job import Job
from runner.commands.probe import decorator_sites
from runner.commands.probe.decorator_sites import INTERNAL, Site
from runner.commands.probe.jobs import ProbeScope, repeating_job
from runner.commands.probe.states import State, state_of
from runner.execution.execute import Executed
from runner.model.behaviour import has_passed
from runner.model.messages import headline
from runner.model.records import Outcome, Record, that_count
from runner.plugin.config import Scope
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
    users: dict[int, set[str]]
    """For each site, the launched files in which its tests may be."""


@dataclass(frozen=True)
class DecoratorResult:
    site: Site
    state: State
    detail: str


def survey(target: Target, config: SuitesFile, include: Sequence[str]) -> DecoratorSites:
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
    sites = [site for site in sites if not include or not users.of(site).isdisjoint(include)]
    return DecoratorSites(
        dict(enumerate(sites)), {n: users.of(site) for n, site in enumerate(sites)}
    )


@contextlib.contextmanager
def undecorated_jobs(
    target: Target, decorators: DecoratorSites, probe: ProbeScope
) -> Iterator[list[Job]]:
    """Jobs on a temporary copy of the tests. Neither the checkout nor torch is changed."""
    sources = {site.source for site in decorators.sites.values()}
    marked = {source.name: decorator_sites.marked(source, decorators.sites) for source in sources}
    overlay = {
        _module(name): marked.pop(name) for name in list(marked) if name.startswith(INTERNAL)
    }
    files = set().union(*decorators.users.values())
    files = files.intersection(probe.include) if probe.include else files
    with tempfile.TemporaryDirectory(prefix="torchgate-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve()
        _copy(target.checkout.root, root)
        for name, text in marked.items():
            (root / name).write_bytes(text.encode())
        copy = dataclasses.replace(target, known_checkout=Checkout(root))
        jobs = []
        for suite in probe.suites:
            if own_files := sorted(file for file in files if suite.phase_for(file)):
                files.difference_update(own_files)
                job = repeating_job(
                    copy, suite, own_files, Scope(probe.keyword, decorated=True), probe
                )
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


def findings(
    decorators: DecoratorSites, executed: Sequence[Executed], probe: ProbeScope
) -> list[DecoratorResult]:
    under: dict[int, list[Record]] = {}
    sound: set[str] = set()  # These are the files of which every decorated test is known.
    for done in executed:
        troubled = set()
        for record in done.run.records:
            for number in done.sites.get(record.key, []):
                under.setdefault(number, []).append(record)
            if record.id.is_file and not record.is_uneventful:
                troubled.add(record.id)
        if not done.run.info.problems:
            sound |= done.run.info.files.keys() - troubled
    results = (
        _finding(site, under.get(number, []), sorted(decorators.users[number] - sound), probe)
        for number, site in decorators.sites.items()
    )
    return sorted(results, key=lambda finding: list(State).index(finding.state))


def _finding(
    site: Site, records: list[Record], unseen: list[str], probe: ProbeScope
) -> DecoratorResult:
    states = {state_of(record.attempts): record for record in records}
    for state in (State.FAILING, State.FLAKY, State.UNKNOWN, State.SKIPPED, State.UNTRIED):
        if state in states:
            others = [a for a in that_count(states[state].attempts) if not has_passed(a)]
            return DecoratorResult(site, state, headline(others[-1].message) if others else "")
    if any(a.outcome is Outcome.UNEXPECTED_SUCCESS for r in records for a in r.attempts):
        return DecoratorResult(site, State.SKIPPED, "it passes, but PyTorch expects it to fail")
    if unseen:
        return DecoratorResult(site, State.UNTRIED, f"it may also have tests in {some(unseen)}")
    if probe.keyword or probe.only:
        option = "-k" if probe.keyword else "--op or --dtype"
        return DecoratorResult(site, State.UNTRIED, f"{option} may leave out some of its tests")
    if not records:
        return DecoratorResult(site, State.GONE, "no test under it is collected here")
    if any(len(that_count(record.attempts)) < probe.repeat for record in records):
        return DecoratorResult(site, State.UNKNOWN, f"fewer than {probe.repeat} attempts")
    return DecoratorResult(
        site, State.FIXED, f"{count(len(records), 'test')} passed {probe.repeat}x"
    )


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
