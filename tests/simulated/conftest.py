"""The real plugin, pytest and supervisor, under stand-ins for run_test.py and torch.

They start in a fraction of a second and can have GPUs, so these tests cover what would take too
long end to end, or needs a device.
"""

import pytest

from tests.support import make_fake


@pytest.fixture
def fake(tmp_path):
    return make_fake(tmp_path)
