"""Set-up errors, found before anything runs. run_test.py would exit 0 on several of them."""

import re
import shlex
import tempfile

from runner.model.facts import minor_version, release
from runner.pytorch.inspect_torch import PACKAGES
from runner.pytorch.suites import Suite
from runner.pytorch.target import Target
from runner.support.errors import UserError, closest
from runner.support.processes import capture

_NO_TESTS_COLLECTED = 5


def check_target(target: Target, *, allow_version_mismatch: bool) -> None:
    checkout, info = target.checkout, target.torch
    stated, installed = minor_version(checkout.version), minor_version(info.torch)
    if stated and stated != installed and not allow_version_mismatch:
        raise UserError(
            f"the tests in {checkout.root} are for PyTorch {checkout.version}, but torch is "
            f"{info.torch}; check out the matching version, or pass --allow-version-mismatch"
        )
    if missing := [name for name in PACKAGES if name not in info.packages]:
        raise _needs(target, f"PyTorch's tests need {', '.join(missing)}", *missing)
    if not info.pkg_resources and "import pkg_resources" in checkout.source("test/run_test.py"):
        reason = "this run_test.py imports pkg_resources, which newer setuptools lacks"
        raise _needs(target, reason, "setuptools<81")
    old_hook = re.search(r"makemodule\([^)]*\bpath\b", checkout.source("test/conftest.py"))
    if old_hook and release(info.packages["pytest"]) >= (9, 1):
        reason = f"this PyTorch's conftest.py cannot use pytest {info.packages['pytest']}"
        raise _needs(target, reason, "pytest<9.1")
    if (choices := checkout.root / ".additional_ci_files" / "td_results.json").exists():
        raise UserError(f"{choices} makes run_test.py replace torchgate's -k; delete that file")
    checkout.require_writable()


def check_suite(target: Target, suite: Suite, keyword: str) -> None:
    _check_devices(target, suite)
    for flag in (flag for phase in suite.phases for flag in phase.flags if flag.startswith("-")):
        if flag.partition("=")[0] not in target.checkout.flags:
            meant = closest(flag, target.checkout.flags, cutoff=0.8)
            remedy = f"did you mean {meant}?" if meant else "delete it, or move it to pytest_flags"
            raise UserError(
                f"suite '{suite.name}' passes {flag}, which this run_test.py does not have; "
                f"{remedy}"
            )
    _check_pytest(target, suite, keyword)


def _needs(target: Target, reason: str, *packages: str) -> UserError:
    command = shlex.join([str(target.python), "-m", "pip", "install", *packages])
    return UserError(f"{reason}; run `{command}`")


def _check_devices(target: Target, suite: Suite) -> None:
    platform = target.machine.platform
    if (suite.platform or platform) != platform or target.devices < suite.devices:
        raise UserError(
            f"suite '{suite.name}' needs {suite.devices or 1} {suite.platform or 'accelerator'} "
            f"device(s), but torch finds {target.devices} on platform {platform}; check the driver "
            "and any *_VISIBLE_DEVICES mask, or change suites.yaml"
        )


def _check_pytest(target: Target, suite: Suite, keyword: str) -> None:
    """Start pytest as the tests will, on a file that has none."""
    with tempfile.TemporaryDirectory() as cache:
        arguments = ["-m", "pytest", "conftest.py", "--collect-only", "-q", "-p", "no:xdist"]
        arguments += ["-o", f"cache_dir={cache}", f"-k={keyword}", *suite.pytest_flags]
        answer = capture(target.command(arguments, suite.env), timeout=300)
    if answer.status not in (0, _NO_TESTS_COLLECTED):
        causes = re.findall(r"(?im)^(?:E +)?(.*error.*:.+)$", answer.output) or [answer.last_line]
        raise UserError(
            f"pytest does not start in {target.checkout.tests} ({causes[-1].strip()}); correct the "
            "-k expression, the suite's pytest_flags, or the checkout's conftest.py or pytest.ini"
        )
