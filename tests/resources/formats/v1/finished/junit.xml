<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="6" failures="1" errors="0" skipped="0">
<testsuite name="default" tests="6" failures="1" errors="0" skipped="0">
<testcase classname="default.test_green.py" name="test_a" file="test_green.py" time="0.024"/>
<testcase classname="default.test_green.py" name="test_b" file="test_green.py" time="0.002"/>
<testcase classname="default.test_stored.py" name="test_a_passes" file="test_stored.py" time="0.024"/>
<testcase classname="default.test_stored.py" name="test_b_aborts_once" file="test_stored.py" time="0.001"/>
<testcase classname="default.test_stored.py" name="test_c_sleeps_once" file="test_stored.py" time="0.008"/>
<testcase classname="default.test_stored.py" name="test_d_fails" file="test_stored.py" time="0.027"><failure type="regression" message="regression: ValueError: always">ValueError: always

Traceback (most recent call last):
  File &quot;/env/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 361, in from_call
  File &quot;/env/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 250, in &lt;lambda&gt;
  File &quot;/env/lib/python3.11/site-packages/pluggy/_caller.py&quot;, line 197, in __call__
  File &quot;/env/lib/python3.11/site-packages/pluggy/_manager.py&quot;, line 183, in _hookexec
  File &quot;/env/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 195, in _multicall
  File &quot;/env/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 167, in _multicall
  File &quot;/env/lib/python3.11/site-packages/_pytest/logging.py&quot;, line 878, in pytest_runtest_call
  File &quot;/env/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 167, in _multicall
  File &quot;/env/lib/python3.11/site-packages/_pytest/capture.py&quot;, line 906, in pytest_runtest_call
  File &quot;/env/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 167, in _multicall
  File &quot;/env/lib/python3.11/site-packages/_pytest/skipping.py&quot;, line 268, in pytest_runtest_call
  File &quot;/env/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 147, in _multicall
  File &quot;/env/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 184, in pytest_runtest_call
  File &quot;/env/lib/python3.11/site-packages/_pytest/python.py&quot;, line 1798, in runtest
  File &quot;/env/lib/python3.11/site-packages/pluggy/_caller.py&quot;, line 197, in __call__
  File &quot;/env/lib/python3.11/site-packages/pluggy/_manager.py&quot;, line 183, in _hookexec
  File &quot;/env/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 195, in _multicall
  File &quot;/env/lib/python3.11/site-packages/pluggy/_execution.py&quot;, line 147, in _multicall
  File &quot;/env/lib/python3.11/site-packages/_pytest/python.py&quot;, line 187, in pytest_pyfunc_call
  File &quot;/pytorch/test/test_stored.py&quot;, line 24, in test_d_fails</failure></testcase>
</testsuite>
</testsuites>
