import json

from runner.store.journal import Journal


def line(event, **fields):
    return json.dumps({"event": event, "time": 0, **fields}).encode() + b"\n"


START = line("start", test="a.py::t")
FINISH = line("finish", raw="a.py::t", parts=[], offset=0)


def test_half_a_line_waits_for_its_other_half(tmp_path):
    journal = Journal(tmp_path / "journal")
    journal.path.write_bytes(START + FINISH[:20])
    assert journal.advance()
    assert journal.running.test == "a.py::t"
    assert journal.finished == []
    assert not journal.advance()
    journal.path.write_bytes(START + FINISH)
    assert journal.advance()
    assert journal.running is None
    assert len(journal.finished) == 1


def test_a_torn_line_gives_its_test_neither_a_pass_nor_a_crash(tmp_path):
    journal = Journal(tmp_path / "journal")
    journal.path.write_bytes(START + FINISH[:20] + b"\0\xff\n" + FINISH)
    journal.advance()
    assert journal.running is None
    assert journal.finished == []
