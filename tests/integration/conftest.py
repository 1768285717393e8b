"""Tests that need other programs. A missing one fails its test, and says what to install."""

import shutil

import pytest


@pytest.fixture
def program():
    def find(name, package):
        return shutil.which(name) or pytest.fail(f"{name} is not on PATH; install {package}")

    return find
