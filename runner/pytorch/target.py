"""The PyTorch under test: a checkout, an interpreter, and the machine that it sees."""

import dataclasses
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from runner.model.facts import Facts
from runner.pytorch import environment, inspect_torch, sample
from runner.pytorch.checkout import Checkout
from runner.pytorch.device_choice import choose_devices, no_device, note_limits_of_masks
from runner.pytorch.fetch import UPSTREAM, GitUrl, fetch_tests, parse_location
from runner.pytorch.machine import Machine, TorchInfo, detect
from runner.pytorch.platforms import ONLY_FOR, PLATFORMS, Platform, platform_named
from runner.pytorch.suites import CHECKOUT, Suite
from runner.pytorch.tree import OwnTree, TestTree
from runner.secrets.text import Secrets
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.processes import Command, capture

_HAS_TORCH = "import importlib.util as u, sys; sys.exit(not u.find_spec('torch'))"
_INSPECTION_SECONDS = 300
_NO_CHECKOUT = (
    "no PyTorch checkout is configured; pass --pytorch DIR or set PYTORCH_DIR, fetch the installed "
    f"torch's tests with --pytorch {UPSTREAM}, or try the built-in CPU build with --sample"
)


@dataclass(frozen=True)
class TargetRequest:
    """What the user said about the target."""

    pytorch: Path | GitUrl | None = None
    python: str | None = None
    sample: bool = False
    facts: Mapping[str, str] = field(default_factory=dict)
    needs_devices: bool = True
    """False for a command that runs no test, and so can do with a GPU build and no GPU."""
    needs_checkout: bool = True

    @property
    def named_python(self) -> str | None:
        """The interpreter that `--python` or TORCHGATE_PYTHON names."""
        return self.python or os.environ.get("TORCHGATE_PYTHON") or None


@dataclass(frozen=True)
class Target:
    known_checkout: Checkout | None
    python: Path
    sample: bool
    torch: TorchInfo
    detected: Facts
    """The facts as detected. They decide the environment and the workers."""
    facts: Facts
    """The facts with `--fact` applied. They decide which entries of the table apply."""
    variables: Mapping[str, str]
    own_tree: OwnTree | None = None
    """The suite's root, if it has one. `for_suite` sets this."""

    @property
    def checkout(self) -> Checkout:
        if self.known_checkout is None:
            raise UserError(_NO_CHECKOUT)
        return self.known_checkout

    @property
    def tree(self) -> TestTree:
        return self.own_tree or self.checkout

    def facts_for(self, suite: str) -> Facts:
        return self.facts.updated({"suite": suite})

    def tree_of(self, suite: Suite) -> TestTree:
        return tree_of(suite, self.checkout if suite.needs_checkout else None)

    def trees(self, suites: Sequence[Suite]) -> list[tuple[Suite, TestTree]]:
        return [(suite, self.tree_of(suite)) for suite in suites]

    def for_suite(self, suite: Suite) -> "Target":
        variables, tree = dict(self.variables), self.tree_of(suite)
        if suite.needs_checkout and self.checkout.slow_list.is_file():
            # run_test.py would pass this list on only if CI were set.
            variables["SLOW_TESTS_FILE"] = str(self.checkout.slow_list)
        own_tree = tree if isinstance(tree, OwnTree) else None
        return dataclasses.replace(self, variables=variables, own_tree=own_tree)

    def command(self, arguments: Sequence[str], variables: Mapping[str, str]) -> Command:
        """The target's Python, in the folder where the tests run."""
        # On Windows, Python writes to a file in the ANSI code page, and fails at any other letter.
        whole = {**self.variables, **variables, "PYTHONIOENCODING": "utf-8:backslashreplace"}
        return Command([str(self.python), *arguments], self.tree.tests, whole)

    @property
    def platform(self) -> Platform:
        return platform_named(self.detected.platform or "cpu")

    @property
    def devices(self) -> int:
        return int(self.detected.devices or 0)


def tree_of(suite: Suite, checkout: Checkout | None) -> TestTree:
    """Where a suite's files are."""
    root = suite.root
    if suite.needs_checkout or root is None:
        if checkout is None:
            raise UserError(_NO_CHECKOUT)
        if root is None:
            return checkout
        root = checkout.root / root.relative_to(CHECKOUT)
    if not root.is_dir():
        remedy = "correct `root` in suites.yaml, where a relative path starts at that file's folder"
        raise UserError(f"the root of suite '{suite.name}', {shown(root)}, is no folder; {remedy}")
    patterns = tuple(pattern for phase in suite.phases for pattern in phase.files)
    return OwnTree(root, patterns, suite.pytest_flags)


def open_target(request: TargetRequest) -> Target:
    checkout, python, is_sample = locate(request)
    variables = sample.isolated(environment.inherited()) if is_sample else environment.inherited()
    variables |= environment.prepend(variables, "PATH", python.parent)
    cwd = checkout.tests if checkout else python.parent
    cpu_only = request.facts.get("platform") == "cpu"
    machine = detect(_inspect(python, cwd, variables))
    masks = machine.platform.masks
    masked = masks.untangled(variables) | dict(masks.hiding_all if cpu_only else {})
    if masked != variables:  # Under other masks, torch may see other devices.
        variables = masked
        machine = detect(_inspect(python, cwd, variables))
    torch = machine.torch
    cpu = Machine(torch, platform_named("cpu"))
    if request.needs_devices:
        note_limits_of_masks(machine, variables, cpu_only=cpu_only)
    if cpu_only:
        machine = cpu
    used, mask = choose_devices(machine, request.facts.get("arch"), variables)
    facts = machine.facts(used)
    if machine.lacks_its_devices and request.needs_devices:
        raise no_device(machine)
    real = cpu.facts([]) if machine.lacks_its_devices else facts
    variables |= {ONLY_FOR: "cpu"} if cpu_only else platform_named(real.platform or "").variables
    variables |= mask
    if Path(torch.prefix, "conda-meta").is_dir():
        variables["CONDA_PREFIX"] = torch.prefix  # conda's build of Inductor reads this at import.
    return Target(checkout, python, is_sample, torch, real, facts.updated(request.facts), variables)


def locate(request: TargetRequest) -> tuple[Checkout | None, Path, bool]:
    """The checkout, the interpreter, and whether they are the sample's."""
    if request.sample and request.python:
        raise UserError("--sample brings its own Python; drop --python, or drop --sample")
    if not request.sample:
        if request.needs_checkout and (folder := configured_checkout(request)):
            return Checkout.at(folder), _interpreter(request), False
        if request.named_python or os.environ.get("CI") or _interpreter_with_torch():
            if request.needs_checkout:
                raise UserError(_NO_CHECKOUT)
            return None, _interpreter(request), False
    installed = sample.install()
    if isinstance(request.pytorch, GitUrl):
        variables = sample.isolated(environment.inherited())
        return fetch_tests(request.pytorch, installed.python, variables), installed.python, True
    return Checkout.at(request.pytorch or installed.tree), installed.python, True


def configured_checkout(request: TargetRequest) -> Path | None:
    """The folder that `--pytorch` or PYTORCH_DIR names; for a URL, the one it is fetched to."""
    named = os.environ.get("PYTORCH_DIR")
    location = request.pytorch or (parse_location(named) if named else None)
    if isinstance(location, GitUrl):
        return fetch_tests(location, _interpreter(request), environment.inherited()).root
    return location


def _inspect(python: Path, cwd: Path, variables: Mapping[str, str]) -> TorchInfo:
    source = Path(inspect_torch.__file__).read_text(encoding="utf-8")
    device_types = [p.device for p in PLATFORMS if p.in_tree and p.name != "cpu"]
    command = Command([str(python), "-c", source, *device_types], cwd, variables)
    reply = capture(command, _INSPECTION_SECONDS)
    _, found, rest = reply.output.rpartition(f"\n{inspect_torch.PREFIX}")
    if not found:
        cause = Secrets.of(variables).masked(reply.last_line)
        raise UserError(
            f"{python} cannot import torch ({cause}); install torch there, or name "
            "another interpreter with --python"
        )
    return msgspec.json.decode(rest.partition("\n")[0], type=TorchInfo)


def _interpreter(request: TargetRequest) -> Path:
    if (named := request.named_python) is None:
        return _interpreter_with_torch() or _candidates()[0]
    found = shutil.which(str(Path(named).expanduser()) if named.startswith("~") else named)
    if found is None:
        origin = "--python " if request.python else "TORCHGATE_PYTHON="
        raise UserError(f"{origin}{named} is not a program; give the path of a Python with torch")
    # Links are not resolved, because a virtual environment's python is one.
    return Path(found).absolute()


def _candidates() -> list[Path]:
    """The active environment's Python, torchgate's own, and the one on PATH (for pipx)."""
    prefix = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    folders = (
        os.pathsep.join(str(Path(prefix, sub)) for sub in ("bin", "Scripts", "")) if prefix else ""
    )
    found = (shutil.which("python", path=folders), sys.executable, shutil.which("python"))
    return [Path(path).absolute() for path in dict.fromkeys(found) if path]


def _interpreter_with_torch() -> Path | None:
    for python in _candidates():
        check = Command([str(python), "-c", _HAS_TORCH], python.parent, os.environ)
        if capture(check, 60).status == 0:
            return python
    return None
