<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="4" failures="2" errors="1" skipped="0">
<testsuite name="default" tests="4" failures="2" errors="1" skipped="0">
<testcase classname="default.test_a.py::T" name="test_passes" file="test_a.py" time="0.1"/>
<testcase classname="default.test_a.py::T" name="test_fails" file="test_a.py" time="0.1"><failure type="regression" message="regression: AssertionError: not close">AssertionError: not close</failure></testcase>
<testcase classname="default.test_a.py::T" name="test_skipped" file="test_a.py" time="0"><error type="missing" message="missing"></error></testcase>
<testcase classname="default.distributed/test_b.py::T" name="test_crashes [dist-nccl-init-env]" file="distributed/test_b.py" time="0.1"><failure type="regression" message="regression: crash (SIGSEGV)">crash (SIGSEGV)</failure></testcase>
</testsuite>
</testsuites>
