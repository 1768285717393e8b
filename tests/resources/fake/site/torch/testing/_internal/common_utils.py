"""As much of the module of this name as the fault files use."""

from unittest import TestCase  # noqa: F401

from light import run_tests  # noqa: F401
