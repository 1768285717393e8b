"""`add`, `--new-only` and the causes have one idea of "the same error"."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.judge.causes import same_cause
from runner.judge.fingerprint import fingerprint, stable_error
from runner.model.error_pattern import matches
from runner.model.messages import headline
from runner.model.records import Attempt, Outcome
from runner.secrets.text import Secrets
from tests.support import entries, store_run, write

HINT = "\n\nTo execute this test, run the following from the base repo dir:\n    python test_a.py"
QUOTED_HINT = HINT.replace("\n", "\\n")
RANK = (
    "RuntimeError: Process {} exited with error code 10 and exception:\n"
    'Traceback (most recent call last):\n  File "/a/b.py", line 3, in run\n'
)
UUIDS = ("550e8400-e29b-41d4-a716-446655440000", "f81d4fae-7dec-11d0-a765-00a0c91e6bf6")

# A message with blanks, two ways to fill them in, and its `error`.
SAME = [
    ("AssertionError: {} != {}", (3, 4), (-0.5, 1e-7), "AssertionError: {n} != {n}"),
    ("assert {} == {}", (1, 2), (10, 200), "assert {n} == {n}"),
    (
        "AssertionError: \nNot equal to tolerance rtol={}, atol={}\n\nMismatched elements: 1 / 2",
        (1e-7, 0),
        (0.001, 1e-5),
        "AssertionError: Not equal to tolerance rtol={n}, atol={n}",
    ),
    (
        RANK + "AssertionError: \nArrays are not equal\n\nMismatched elements: {}",
        (0, 1),
        (1, 7),
        "AssertionError: Arrays are not equal",
    ),
    (
        "AssertionError: Scalars are not close!\n\nExpected {}",
        (3.87,),
        (1,),
        "AssertionError: Scalars are not close!",
    ),
    (
        "AssertionError: tensor({}) is not true",
        ("1.",),
        ("0.25",),
        "AssertionError: tensor({n}) is not true",
    ),
    (
        "RuntimeError: shapes ({}x{})",
        (2, 3),
        (1024, 5),
        "RuntimeError: shapes ({n}x{n})",
    ),
    (
        "TypeError: no float32 kernel at {}",
        ("0x7f12",),
        ("0xab",),
        "TypeError: no float32 kernel at {n}",
    ),
    ("KeyError: '{}'", UUIDS[:1], UUIDS[1:], "KeyError: '{n}'"),
    ("KeyError: 'out{}'", (QUOTED_HINT,), ("",), "KeyError: 'out'"),
    (
        "OSError: [Errno 24] Too many open files: '{}'",
        ("/tmp/tmpabcdefgh",),
        ("/scratch/me/nccl-Xy1",),
        "OSError: [Errno {n}] Too many open files",
    ),
    (
        "OSError: {}/lib.so: cannot open shared object file",
        ("/tmp/x",),
        ("/opt/a/b",),
        "lib.so: cannot open shared object file",
    ),
    (
        "OSError: the loader has refused {}\\lib.dll",
        (r"C:\Users\Ann Lee\AppData\Local\Temp\extensions",),
        (r"D:\build",),
        "OSError: the loader has refused",
    ),
    (
        "ImportError: no module {} here",
        ("tmpq_wertzu",),
        ("tmp3k9a0c1x",),
        "ImportError: no module",
    ),
    (
        "RuntimeError: {}.cpp did not compile",
        ("c5xq2lhw7ysrkjn4vtz",),
        ("cab3kkz6wq2mmop7rrs",),
        "cpp did not compile",
    ),
    ("FileNotFoundError: {}", ("/tmp/tmp1a2b3c4d",), ("/var/x",), "FileNotFoundError: /"),
    ("AssertionError: {}", (HINT,), ("",), "AssertionError:"),
]


@pytest.mark.parametrize(("message", "first", "second", "error"), SAME)
def test_what_changes_from_run_to_run_makes_no_other_error(message, first, second, error):
    today, tomorrow = message.format(*first), message.format(*second)
    assert stable_error(today) == error
    assert matches(error, today)
    assert matches(error, tomorrow)
    assert fingerprint(today) == fingerprint(tomorrow)
    assert same_cause(headline(today)) == same_cause(headline(tomorrow))


@pytest.mark.parametrize(
    ("listed", "other"),
    [
        ("AssertionError: 3 != 4", "AssertionError: Tensor-likes are not close!"),
        ("AssertionError: 3 != 4", "AssertionError: 'a' != 'b'"),
        ("AssertionError: got 3", "AssertionError: got nan"),
        ("AssertionError: \nArrays are not equal", "AssertionError: \nItems are not equal"),
        ("ModuleNotFoundError: No module named 'a'", "ModuleNotFoundError: No module named 'ab'"),
        (f"KeyError: 'out{QUOTED_HINT}'", f"KeyError: 'output{QUOTED_HINT}'"),
        ("TypeError: no float32 kernel", "TypeError: no float64 kernel"),
        ("TypeError: no convtranspose2d kernel", "TypeError: no convtranspose3d kernel"),
        ("OSError: /a/libx.so: cannot open", "OSError: /a/liby.so: cannot open"),
        ("Failed: the compiler raised:\nKeyError: 'a'", "Failed: the compiler raised:\nTypeError"),
    ],
)
def test_other_words_make_another_error(listed, other):
    assert not matches(stable_error(listed), other)
    assert fingerprint(listed) != fingerprint(other)


PIECES = [*"1-.e x/:'\n_a,)", "0x", "tmp", "{n}", "KeyError: ", "abcdef12", "\x1b", "word " * 30]


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_a_message_always_has_its_own_error(message):
    assert matches(stable_error(message), message)


def store_failure(folder, message):
    store_run(folder, {"a.py::test_a": (Attempt(Outcome.FAILED, 0.1, message),)})


def test_an_entry_allows_its_failure_with_other_numbers_and_no_other(cli):
    store_failure("first", "AssertionError: 3 != 4")
    store_failure("numbers", "AssertionError: 30 != -1")
    store_failure("other", "AssertionError: False is not true")
    cli("add", "first", "--write")
    assert "AssertionError: {n} != {n}" in Path("skiplists/cpu-failures.yaml").read_text()
    assert cli("report", "numbers").status == 0
    assert cli("report", "other").status == 1


def test_new_only_lets_the_same_error_through_and_not_another_operators(cli):
    store_failure("main", f"RuntimeError: aten::erf lost job {UUIDS[0]} in tmpabcdefgh")
    store_failure("same", f"RuntimeError: aten::erf lost job {UUIDS[1]} in tmp0zyxwvut")
    store_failure("other", f"RuntimeError: aten::sin lost job {UUIDS[0]} in tmpabcdefgh")
    assert cli("report", "same", "--baseline", "main", "--new-only").status == 0
    assert cli("report", "other", "--baseline", "main", "--new-only").status == 1


@pytest.mark.parametrize(
    ("error", "is_vague"),
    [("AssertionError", True), ("torch._dynamo.exc.Unsupported:", True), ("SIGSEGV", False)],
)
def test_check_warns_of_an_error_that_is_only_a_type(cli, error, is_vague):
    write("skiplists/a.yaml", entries(f"expect: flaky, error: '{error}', tests: a.py::test_a"))
    assert ("is only a type" in cli("check").out) == is_vague


def test_masking_keeps_the_words_around_a_number_and_no_others():
    secrets = Secrets(("matrix", "123456", "relax-token")).keeping(["matrix {n}x{n}"])
    masked = secrets.masked("matrix 123456x2 with relax-token")
    assert masked == "matrix ******x2 with ***********"
    assert matches("matrix {n}x{n}", masked)


def test_a_random_name_that_looks_like_a_shape_inside_is_still_a_gap():
    one = "CppCompileError: ck3x7qwerty5x2uiopasdfghjklzxcvbnm does not compile"
    other = "CppCompileError: cmnbvcxzlkjhgfdsapoiuytrewq234567a does not compile"
    assert fingerprint(one) == fingerprint(other)
