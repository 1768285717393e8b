"""Whatever word is a secret, a masked launch is resumed with the results that it had."""

import re

import msgspec
import pytest

from runner.attempts.ledger import Ledger
from runner.attempts.neighbours import room_needed
from runner.drivers.launch import Launch, Room
from runner.launch import masking
from runner.model.ids import TestId
from runner.model.records import Attempt, Outcome
from runner.secrets.text import Secrets
from runner.store.journal import Journal
from tests import record
from tests.engine.jobs import make_job, statuses

JOB = make_job(record.FILES, record.TABLE, retries=1)


@pytest.fixture
def launches(tmp_path):
    record.unpack("2.8.0", tmp_path / "logs")
    return Launch.all_in(tmp_path)


def replay(launches, secrets):
    ledger = Ledger(JOB)
    for launch in launches:
        ledger.absorb(masking.read_and_mask(JOB.driver, launch, secrets))
    return statuses(JOB, ledger)


def order_of_tests(launches):
    journals = [Journal(path) for each in launches for path in sorted(each.folder.glob("*.jsonl"))]
    return [step.start.test for j in journals if j.advance() for step in j.steps]


def test_every_word_of_the_logs_may_be_a_secret(launches):
    expected, order = replay(launches, Secrets()), order_of_tests(launches)
    text = "".join(path.read_text() for launch in launches for path in launch.outputs)
    variables = {f"{word}_KEY": word for word in re.findall(r"[A-Za-z_]{6,}", text)}
    secrets = Secrets.of(variables, public=record.FILES).keeping(JOB.table.errors)
    assert replay(launches, secrets) == expected
    assert "Running" not in launches[0].log.read_text()
    assert replay(launches, Secrets()) == expected
    assert order_of_tests(launches) == order


def test_a_launch_whose_result_cannot_be_saved_is_masked_and_runs_again(launches, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(masking, "write_atomically", full_disk)
    secrets = Secrets.of({"A_KEY": "Running"})
    with pytest.raises(OSError, match="No space"):
        masking.read_and_mask(JOB.driver, launches[0], secrets)
    assert "Running" not in launches[0].log.read_text()
    assert masking.read_and_mask(JOB.driver, launches[0], secrets) is None


def test_a_saved_id_keeps_its_operator():
    saved = masking._ENCODER.encode(TestId("a.py::test_erf").with_operator("erf", "float16"))
    test = masking._decoded_id(TestId, msgspec.msgpack.decode(saved))
    assert (test, test.op, test.dtype) == ("a.py::test_erf", "erf", "float16")


def test_a_secret_does_not_hide_a_lack_of_memory():
    attempt = Attempt(Outcome.FAILED, message="out of memory, with hunter2")
    masked = masking._masked_attempt(attempt, Secrets.of({"A_KEY": "memory", "B_KEY": "hunter2"}))
    assert masked.message == "out of memory, with *******"
    assert room_needed(masked, is_distributed=False) is Room.DEVICE
