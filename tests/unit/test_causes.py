"""Failures that differ only in the operator's name have one cause, and one `error`."""

import pytest

from runner.judge.causes import cause_label, same_cause
from runner.judge.entry_errors import shared_error
from runner.model.messages import headline

NO_KERNEL = "NotImplementedError: Could not run 'aten::{}' with arguments from the 'npu' backend."


@pytest.mark.parametrize(
    ("one", "other", "error"),
    [
        (
            (NO_KERNEL.format("erf.out"), ""),
            (NO_KERNEL.format("_foreach_add.List"), ""),
            "with arguments from the 'npu' backend.",
        ),
        (
            ("RuntimeError: \"erf_npu\" not implemented for 'Half'", ""),
            ("RuntimeError: \"lgamma\" not implemented for 'Half'", ""),
            "not implemented for 'Half'",
        ),
        (
            ("RuntimeError: no kernel was built for erf here", "erf"),
            ("RuntimeError: no kernel was built for nn.functional.elu here", "nn.functional.elu"),
            "RuntimeError: no kernel was built for",
        ),
        (
            ("RuntimeError: div_out is broken", "div.floor_rounding"),
            ("RuntimeError: linalg_svd_out is broken", "linalg.svd"),
            "is broken",
        ),
        (
            ("RuntimeError: Expected all tensors to be on one device", "all"),
            ("RuntimeError: Expected all tensors to be on one device", "to"),
            "RuntimeError: Expected all tensors to be on one device",
        ),
    ],
)
def test_the_operators_name_makes_no_other_cause(one, other, error):
    assert same_cause(*one) == same_cause(*other)
    assert shared_error(*one) == shared_error(*other) == error


def test_other_differences_do_make_another_cause():
    half, double = (f"\"erf\" not implemented for '{name}'" for name in ("Half", "Double"))
    assert same_cause(half, "erf") != same_cause(double, "erf")
    assert same_cause("erfc is broken", "erf") != same_cause("erf is broken", "erf")


def test_a_label_names_the_operator_unless_there_are_several():
    erf, sin = (NO_KERNEL.format("erf"), "erf"), (NO_KERNEL.format("sin"), "sin")
    assert cause_label([erf, (erf[0], "gelu")]) == erf[0]
    assert cause_label([erf, sin]) == NO_KERNEL.replace("aten::{}", "<op>")
    assert "Could not run '<op, mostly aten::erf" in cause_label([sin, *[erf] * 9])


def test_a_key_errors_cause_keeps_its_quotes_and_loses_pytorchs_hint():
    message = r"KeyError: 'out\n\nTo execute this test, run:\n  python test_a.py'"
    assert headline(message) == "KeyError: 'out'"
