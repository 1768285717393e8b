"""Naming the settings that remove tests without the table, and would otherwise leave no trace."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import pytest


def removals(config: pytest.Config) -> Iterator[str]:
    """A sentence for each setting that removes tests before pytest collects them.

    Backends have such settings from PyTorch 2.13 on, and run_test.py has a flag from 2.14 on.
    """
    module = sys.modules.get("torch.testing._internal.common_device_type")
    root = getattr(module, "DeviceTypeTestBase", None)
    if module and hasattr(root, "test_exclusions"):
        for base in module.get_desired_device_type_test_bases(allow_mps=True, allow_xpu=True):
            who = f"the backend's {base.__name__}"
            if classes := getattr(base, "test_exclusions", None):
                yield f"{who}.test_exclusions removes tests from {len(classes):,} test class(es)"
            if (allowed := getattr(base, "op_allowlist", None)) is not None:
                yield f"{who}.op_allowlist removes all but {len(allowed):,} operator(s)"
    if kinds := getattr(config.option, "hw_classification", None):
        yield f"--hw-classification removes the test classes that are not {' or '.join(kinds)}"


def left_out_by(config: pytest.Config) -> str:
    """What may have removed collected tests, other than the table and the user's `-k`."""
    option = config.option
    settings = {
        f"-m '{option.markexpr}'": option.markexpr,
        "--deselect": option.deselect,
        "--multigpu-min-gpus": getattr(option, "multigpu_min_gpus", 0),
        "--hw-classification": getattr(option, "hw_classification", None),
    }
    given = [name for name, value in settings.items() if value]
    return " or ".join(given) or "a conftest, a plugin or pytest's settings"
