"""Whatever word is a secret, a masked launch is resumed with the results that it had."""

import re
import shutil
import tempfile

import msgspec
import pytest

from runner.attempts.lacks import room_needed
from runner.attempts.ledger import Ledger
from runner.drivers.launch import Launch, Room
from runner.launch import publisher, saved_result
from runner.launch.private_folder import PrivateFolder
from runner.launch.publisher import Publisher
from runner.model.ids import TestId
from runner.model.records import Attempt, Outcome
from runner.model.runs import CommandInfo, RunInfo, RunKind
from runner.secrets import files
from runner.secrets.text import Secrets
from runner.store.journal import Journal
from tests import record
from tests.engine.jobs import make_job, statuses

JOB = make_job(record.FILES, record.TABLE, retries=1)
WORDS = Secrets.of({"A_KEY": "Running"})


@pytest.fixture
def launches(tmp_path):
    record.unpack("2.8.0", tmp_path / "logs")
    return Launch.all_in(tmp_path)


def replay(launches, secrets):
    ledger = Ledger(JOB)
    for launch in launches:
        ledger.absorb(Publisher(JOB.driver, launch, secrets).finish())
    return statuses(JOB, ledger)


def order_of_tests(launches):
    journals = [Journal(path) for each in launches for path in sorted(each.folder.glob("*.jsonl"))]
    return [step.start.test for j in journals if j.advance() for step in j.finished]


def test_every_word_of_the_logs_may_be_a_secret(launches):
    expected, order = replay(launches, Secrets()), order_of_tests(launches)
    text = "".join(path.read_text() for launch in launches for path in launch.outputs)
    variables = {f"{word}_KEY": word for word in re.findall(r"[A-Za-z_]{6,}", text)}
    secrets = Secrets.of(variables, public=record.FILES).keeping(JOB.table.errors)
    assert replay(launches, secrets) == expected
    assert "Running" not in launches[0].log.read_text()
    assert replay(launches, Secrets()) == expected
    assert order_of_tests(launches) == order


def all_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def killed(tmp_path, monkeypatch):
    """A run whose launches lie in its private folder, and have not been published."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    folder = PrivateFolder(tmp_path / "out", RunInfo("id", RunKind.GATE, "default", JOB.facts))
    with folder.create(WORDS) as private:
        record.unpack("2.8.0", private / "logs")
        shutil.copytree(private, tmp_path / "kept")
    (tmp_path / "kept").rename(private)
    return folder, [Launch(folder.run_folder, n.number, private) for n in Launch.all_in(private)]


def publish_live(launch):
    transcript = JOB.driver.follow(launch, launch.load().files)
    transcript.advance()
    transcript.log.close(launch.load().status)
    Publisher(JOB.driver, launch, WORDS).update(transcript, launch.load())


def test_a_killed_run_is_published_by_the_command_that_resumes_it(killed, launches):
    folder, unpublished = killed
    folder.recover(JOB.driver, WORDS)
    assert not unpublished[0].private.exists()
    assert b"Running" not in all_bytes(folder.run_folder)
    assert replay(Launch.all_in(folder.run_folder), WORDS) == replay(launches, Secrets())


def test_a_replaced_secret_is_never_published_and_the_live_copies_serve(killed, launches):
    folder, unpublished = killed
    for launch in unpublished:
        publish_live(launch)
    folder.recover(JOB.driver, Secrets.of({"A_KEY": "another"}))
    assert not unpublished[0].private.exists()
    assert b"Running" not in all_bytes(folder.run_folder)
    assert replay(Launch.all_in(folder.run_folder), Secrets()) == replay(launches, Secrets())


def test_nothing_is_published_once_another_machine_has_gone_on(killed):
    folder, unpublished = killed
    later = msgspec.structs.replace(folder.run, command=CommandInfo(started=1))
    PrivateFolder(folder.run_folder, later).recover(JOB.driver, WORDS)
    assert not unpublished[0].private.exists()
    assert Launch.all_in(folder.run_folder) == []


def test_no_mask_is_written_until_the_result_is_saved(killed, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    _, [launch, *_] = killed
    monkeypatch.setattr(publisher, "save_result", full_disk)
    with pytest.raises(OSError, match="No space"):
        publish_live(launch)
    assert not launch.public.log.exists()
    assert Publisher(JOB.driver, launch.public, WORDS).finish() is None


@pytest.mark.parametrize("step", [1, 7, 1000])
@pytest.mark.parametrize("in_place", [False, True])
def test_no_part_of_a_secret_is_copied_wherever_a_block_ends(tmp_path, monkeypatch, step, in_place):
    monkeypatch.setattr(files, "_BLOCK", 16)
    monkeypatch.setattr(files, "_CONTEXT", 20)
    text = b"a QWXZYV\n" + b"\xff QWXZYV Bearer QW1XZYV " * 9 + b"\nb QWXZYV"
    source = tmp_path / "source.log"
    target = source if in_place else tmp_path / "target.log"
    source.write_bytes(text)
    copy = files.MaskedCopy(source, target, Secrets.of({"A_KEY": "QWXZYV"}), lambda: None)
    for size in range(0, len(text), step):
        copy.advance(size)
    copy.finish()
    assert target.read_bytes() == re.sub(rb"[QWXZYV1]", b"*", text)


def test_a_saved_id_keeps_its_operator():
    saved = saved_result._ENCODER.encode(TestId("a.py::test_erf").with_operator("erf", "float16"))
    test = saved_result._decoded_id(TestId, msgspec.msgpack.decode(saved))
    assert test == "a.py::test_erf"
    assert test.op == "erf"
    assert test.dtype == "float16"


def test_a_secret_does_not_hide_a_lack_of_memory():
    attempt = Attempt(Outcome.FAILED, message="out of memory, with hunter2")
    masked = saved_result._masked_attempt(
        attempt, Secrets.of({"A_KEY": "memory", "B_KEY": "hunter2"})
    )
    assert masked.message == "out of memory, with *******"
    assert room_needed(masked, is_distributed=False) is Room.DEVICE
