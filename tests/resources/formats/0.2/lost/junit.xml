<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="7" failures="1" errors="1" skipped="3">
<testsuite name="nightly" tests="7" failures="1" errors="1" skipped="3">
<testcase classname="nightly.test_green.py" name="test_green.py" file="test_green.py" time="0.0"><skipped type="empty" message="empty"></skipped></testcase>
<testcase classname="nightly.test_stored.py" name="test_a_tells" file="test_stored.py" time="0.007"/>
<testcase classname="nightly.test_stored.py" name="test_b_listed" file="test_stored.py" time="0.006"><skipped type="xfail" message="xfail: ValueError: listed\n\nTraceback (most recent call last):\n  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 361, in from_call\n  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 250, in &lt;lambda&gt;\n  File &quot;/opt/python/venv/lib/python3.11/site-..."></skipped></testcase>
<testcase classname="nightly.test_stored.py" name="test_c_hangs" file="test_stored.py" time="0"><skipped type="deselected" message="deselected (skiplists/table.yaml:14)"></skipped></testcase>
<testcase classname="nightly.test_stored.py" name="test_d_flaky" file="test_stored.py" time="0.001"/>
<testcase classname="nightly.test_stored.py" name="test_e_breaks" file="test_stored.py" time="0.002"><failure type="regression" message="regression: AssertionError: broken">AssertionError: broken

Traceback (most recent call last):
  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 361, in from_call
  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 250, in &lt;lambda&gt;
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_caller.py&quot;, line 197, in __call__
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_manager.py&quot;, line 183, in _hookexec
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 195, in _multicall
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 167, in _multicall
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 64, in run_old_style_hookwrapper
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_result.py&quot;, line 103, in get_result
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 49, in run_old_style_hookwrapper
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 167, in _multicall
  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/logging.py&quot;, line 878, in pytest_runtest_call
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 167, in _multicall
  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/capture.py&quot;, line 906, in pytest_runtest_call
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 167, in _multicall
  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/skipping.py&quot;, line 268, in pytest_runtest_call
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 147, in _multicall
  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 184, in pytest_runtest_call
  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/python.py&quot;, line 1798, in runtest
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_caller.py&quot;, line 197, in __call__
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_manager.py&quot;, line 183, in _hookexec
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 195, in _multicall
  File &quot;/opt/python/venv/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 147, in _multicall
  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/python.py&quot;, line 187, in pytest_pyfunc_call
  File &quot;/tmp/stored/a/pytorch/test/test_stored.py&quot;, line 29, in test_e_breaks</failure></testcase>
<testcase classname="torchgate" name="problem 1"><error type="incomplete" message="test_green.py ran 2 tests in the baseline and runs 0 now (gone: test_green.py::test_a and 1 more); find out why, then list them, or make a new baseline with a run that is compared with none"/></testcase>
</testsuite>
</testsuites>
