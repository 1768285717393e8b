"""The repro command for a failure that only plain JUnit knows of."""

import re
import shlex

from tests.support import write

FAILURE = """<testsuite tests="1">
<testcase file="test_green.py" classname="test_green" name="test_b">
<failure message="boom"/></testcase></testsuite>"""


def test_the_command_keeps_the_variant_and_never_picks_the_sample(cli):
    write("xml/dist-gloo-init-file/test_green/test_green-1.xml", FAILURE)
    [command] = re.findall("reproduce: torchgate (.*)", cli("report", "xml").out)
    assert command == "repro xml test_green.py::test_b --variant dist-gloo-init-file"
    refused = cli(*shlex.split(command))
    assert refused.status == 2
    assert "add --pytorch DIR" in refused.err


def test_the_command_runs_that_test_alone(fake):
    fake.write("xml/test_green.xml", FAILURE)
    done = fake.run("repro", "xml", "test_b", "--fact", "torch=2.12.0")
    assert done.status == 0
    assert done.last_line == "PASS: 0 of 1 attempt failed (0%)"
    assert fake.results("test-results/repro").statuses() == {"test_b": "passed"}
