"""The PyTorch under test: a checkout, an interpreter, and the machine that it sees."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from runner.model.facts import Facts
from runner.pytorch import environment, sample
from runner.pytorch.checkout import Checkout
from runner.pytorch.device_choice import choose_devices, no_device, note_limits_of_masks
from runner.pytorch.fetch import UPSTREAM, GitUrl, fetch_tests, parse_location
from runner.pytorch.interpreter import (
    ask_about_torch,
    choose_interpreter,
    interpreter_with_torch,
    named_interpreter,
)
from runner.pytorch.machine import Machine, TorchInfo, detect
from runner.pytorch.platforms import ONLY_FOR, Platform, platform_named
from runner.pytorch.suites import CHECKOUT, Suite
from runner.pytorch.tree import OwnTree, TestTree
from runner.support.errors import UserError
from runner.support.files import shown
from runner.support.processes import Command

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
        return named_interpreter(self.python)


class Installation(NamedTuple):
    """Where the tests and their interpreter are."""

    checkout: Checkout | None
    python: Path
    is_sample: bool = False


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
    return OwnTree(root, suite.patterns, suite.pytest_flags)


def open_target(request: TargetRequest) -> Target:
    """Find PyTorch, look at its machine, and choose the devices that the tests get."""
    checkout, python, is_sample = locate(request)
    variables = sample.isolated(environment.inherited()) if is_sample else environment.inherited()
    variables |= environment.prepend(variables, "PATH", python.parent)
    cwd = checkout.tests if checkout else python.parent
    cpu_only = request.facts.get("platform") == "cpu"

    machine = detect(ask_about_torch(python, cwd, variables))
    masks = machine.platform.masks
    masked = masks.untangled(variables)
    if cpu_only:
        masked.update(masks.hiding_all)
    if masked != variables:  # Under other masks, torch may see other devices.
        variables = masked
        machine = detect(ask_about_torch(python, cwd, variables))
    if request.needs_devices:
        note_limits_of_masks(machine, variables, cpu_only=cpu_only)

    torch = machine.torch
    cpu = Machine(torch, platform_named("cpu"))
    if cpu_only:
        machine = cpu
    used, mask = choose_devices(machine, request.facts.get("arch"), variables)
    facts = detected = machine.facts(used)
    if machine.lacks_its_devices:
        if request.needs_devices:
            raise no_device(machine)
        # The table is still read for the build's platform, though only the CPU can collect tests.
        machine, detected = cpu, cpu.facts([])

    variables |= {ONLY_FOR: "cpu"} if cpu_only else machine.platform.variables
    variables |= mask
    if Path(torch.prefix, "conda-meta").is_dir():
        variables["CONDA_PREFIX"] = torch.prefix  # conda's build of Inductor reads this at import.
    facts = facts.updated(request.facts)
    return Target(checkout, python, is_sample, torch, detected, facts, variables)


def locate(request: TargetRequest) -> Installation:
    """Without `--sample`, the sample is used only where nothing points to another torch."""
    if request.sample and request.python:
        raise UserError("--sample brings its own Python; drop --python, or drop --sample")
    if request.sample:
        return _locate_sample(request.pytorch)
    if request.needs_checkout and (folder := configured_checkout(request)):
        return Installation(Checkout.at(folder), choose_interpreter(request.python))
    if not (request.named_python or os.environ.get("CI") or interpreter_with_torch()):
        return _locate_sample(request.pytorch)
    if request.needs_checkout:
        raise UserError(_NO_CHECKOUT)
    return Installation(None, choose_interpreter(request.python))


def _locate_sample(pytorch: Path | GitUrl | None) -> Installation:
    """The sample's interpreter, with its own tests unless `--pytorch` names others."""
    installed = sample.install()
    if isinstance(pytorch, GitUrl):
        checkout = fetch_tests(pytorch, installed.python, sample.isolated(environment.inherited()))
    else:
        checkout = Checkout.at(pytorch or installed.tree)
    return Installation(checkout, installed.python, is_sample=True)


def configured_checkout(request: TargetRequest) -> Path | None:
    """The folder that `--pytorch` or PYTORCH_DIR names; for a URL, the one it is fetched to."""
    named = os.environ.get("PYTORCH_DIR")
    location = request.pytorch or (parse_location(named) if named else None)
    if isinstance(location, GitUrl):
        python = choose_interpreter(request.python)
        return fetch_tests(location, python, environment.inherited()).root
    return location
