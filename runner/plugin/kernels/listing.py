"""A digest of all of a file's tests, by which a process knows whether a record describes them."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping

import pytest

from ..identity import case_of


def listing_digest(ids: Mapping[pytest.Item, str], variant: str) -> str:
    """It covers the parameters too, since a name such as `test_x_3` may come to mean other ones."""
    tests = sorted(f"{test} {case_of(item)}" for item, test in ids.items())
    return hashlib.sha256(ascii([variant, tests]).encode()).hexdigest()[:12]
