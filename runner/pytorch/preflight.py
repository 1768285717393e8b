"""Set-up errors, found before anything runs. run_test.py would exit 0 on several of them."""

import re

from runner.model.facts import minor_version, release
from runner.pytorch.inspect_torch import PACKAGES
from runner.pytorch.suites import Suite
from runner.pytorch.target import Target
from runner.support import shell
from runner.support.errors import UserError, closest

# With these packages, every version of PyTorch's conftest.py works.
WORKING_PYTEST = ("pytest>=7.3.2,<9.1", "pytest-rerunfailures<17", "pytest-xdist<4")


def check_version(target: Target, *, allow_mismatch: bool) -> None:
    checkout, info = target.checkout, target.torch
    stated, installed = minor_version(checkout.version), minor_version(info.torch)
    if stated and stated != installed and not allow_mismatch:
        raise UserError(
            f"the tests in {checkout.root} are for PyTorch {checkout.version}, but torch is "
            f"{info.torch}; check out the matching version, or pass --allow-version-mismatch"
        )


def check_suite(target: Target, suite: Suite) -> None:
    _check_devices(target, suite)
    needed = ("pytest",) if suite.root else PACKAGES
    if missing := [name for name in needed if name not in target.torch.packages]:
        working = {re.split("[<>]", pinned)[0]: pinned for pinned in WORKING_PYTEST}
        command = pip_install(target, *(working.get(name, name) for name in missing))
        raise UserError(f"the tests need {', '.join(missing)}; run `{command}`")
    if not suite.root:
        _check_checkout(target)
        _check_flags(target, suite)


def pip_install(target: Target, *packages: str) -> str:
    return shell.join([str(target.python), "-m", "pip", "install", *packages])


def _check_devices(target: Target, suite: Suite) -> None:
    platform = target.detected.platform
    is_other_platform = suite.platform not in ("", platform)
    if is_other_platform or target.devices < suite.devices:
        raise UserError(
            f"suite '{suite.name}' needs {suite.devices or 1} {suite.platform or 'accelerator'} "
            f"device(s), but torch finds {target.devices} on platform {platform}; check the driver "
            "and any *_VISIBLE_DEVICES mask, or change suites.yaml"
        )


def _check_checkout(target: Target) -> None:
    checkout, info = target.checkout, target.torch
    if not info.pkg_resources and "import pkg_resources" in checkout.source("test/run_test.py"):
        reason = "this run_test.py imports pkg_resources, which newer setuptools lacks"
        raise UserError(f"{reason}; run `{pip_install(target, 'setuptools<81')}`")
    old_hook = re.search(r"makemodule\([^)]*\bpath\b", checkout.source("test/conftest.py"))
    if old_hook and release(info.packages["pytest"]) >= (9, 1):
        reason = f"this PyTorch's conftest.py cannot use pytest {info.packages['pytest']}"
        raise UserError(f"{reason}; run `{pip_install(target, 'pytest<9.1')}`")
    if (choices := checkout.root / ".additional_ci_files" / "td_results.json").exists():
        raise UserError(f"{choices} makes run_test.py replace torchgate's -k; delete that file")
    checkout.require_writable()


def _check_flags(target: Target, suite: Suite) -> None:
    for phase in suite.phases:
        for word in phase.flags:
            if word.startswith("-") and word.partition("=")[0] not in target.checkout.flags:
                raise _unknown_flag(word, suite, target.checkout.flags)


def _unknown_flag(flag: str, suite: Suite, known: set[str]) -> UserError:
    meant = closest(flag, known, cutoff=0.8)
    remedy = f"did you mean {meant}?" if meant else "delete it, or move it to pytest_flags"
    return UserError(
        f"suite '{suite.name}' passes {flag}, which this run_test.py does not have; {remedy}"
    )
