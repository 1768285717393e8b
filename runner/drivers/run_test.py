"""The command line of `run_test.py`."""

from collections.abc import Sequence
from pathlib import Path

from runner import plugin
from runner.plugin.config import OPTION
from runner.pytorch.names import runner_name

# What a suite must not pass, because it would choose tests or hide output behind torchgate's back.
OWN_FLAGS = (
    *("-i", "--include", "-x", "--exclude", "-k", "--pytest-k-expr", "--shard", "--dry-run"),
    *("--enable-td", "--enable-timeout", "--pipe-logs", "--pytest-xdist-workers"),
    *("--collect-only", "--co", "--setup-only", "--setup-plan", "--force-reruns", "-n"),
)
VARIABLES = {
    # Otherwise most files start twice, in a pool that overwrites HIP_VISIBLE_DEVICES (all
    # versions) and some under xdist (after 2.13).
    "PYTORCH_TEST_RUN_EVERYTHING_IN_SERIAL": "1",
    "PYTHONFAULTHANDLER": "1",
    "PYTHONUNBUFFERED": "1",
}


def run_test_arguments(
    files: Sequence[str],
    *,
    flags: Sequence[str],
    keyword: str,
    pytest_flags: Sequence[str],
    orders: Path,
    cache: Path,
) -> list[str]:
    """What follows `python run_test.py`. Every version from 2.4 on has all of these flags."""
    return [
        "--keep-going",
        *flags,
        *("-i", *map(runner_name, files)),
        *(("-k", keyword) if keyword else ()),
        "--",
        f"--save-xml={orders.parent / 'xml'}",
        *("-p", f"{plugin.PACKAGE}.plugin.hooks", f"{OPTION}={orders}"),
        # run_test.py looks for pytest's cache in the checkout. Not finding it, it gives up its own
        # retry loop, which never ends after a crash at exit (all versions).
        *("-o", f"cache_dir={cache}"),
        *pytest_flags,
    ]
