<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="15" failures="1" errors="1" skipped="9">
<testsuite name="nightly" tests="15" failures="1" errors="1" skipped="9">
<testcase classname="nightly.test_green.py" name="test_0" file="test_green.py" time="0.028"><skipped type="skipped" message="skipped: Skipped"></skipped></testcase>
<testcase classname="nightly.test_green.py" name="test_1" file="test_green.py" time="0.016"><skipped type="skipped" message="skipped: Skipped"></skipped></testcase>
<testcase classname="nightly.test_green.py" name="test_2" file="test_green.py" time="0.001"><skipped type="skipped" message="skipped: Skipped"></skipped></testcase>
<testcase classname="nightly.test_green.py" name="test_3" file="test_green.py" time="0.001"><skipped type="skipped" message="skipped: Skipped"></skipped></testcase>
<testcase classname="nightly.test_green.py" name="test_4" file="test_green.py" time="0.009"><skipped type="skipped" message="skipped: Skipped"></skipped></testcase>
<testcase classname="nightly.test_green.py" name="test_5" file="test_green.py" time="0.012"><skipped type="skipped" message="skipped: Skipped"></skipped></testcase>
<testcase classname="nightly.test_green.py" name="test_6" file="test_green.py" time="0.002"><skipped type="skipped" message="skipped: Skipped"></skipped></testcase>
<testcase classname="nightly.test_green.py" name="test_7" file="test_green.py" time="0.001"/>
<testcase classname="nightly.test_green.py" name="test_8" file="test_green.py" time="0.001"/>
<testcase classname="nightly.test_stored.py" name="test_a_tells" file="test_stored.py" time="0.032"/>
<testcase classname="nightly.test_stored.py" name="test_b_listed" file="test_stored.py" time="0.013"><skipped type="xfail" message="xfail: ValueError: listed\n\nTraceback (most recent call last):\n  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 361, in from_call\n  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 250, in &lt;lambda&gt;\n  File &quot;/opt/python/venv/lib/python3.11/site-..."></skipped></testcase>
<testcase classname="nightly.test_stored.py" name="test_c_hangs" file="test_stored.py" time="0"><skipped type="deselected" message="deselected (skiplists/table.yaml:14)"></skipped></testcase>
<testcase classname="nightly.test_stored.py" name="test_d_flaky" file="test_stored.py" time="0.001"/>
<testcase classname="nightly.test_stored.py" name="test_e_breaks" file="test_stored.py" time="0.016"><failure type="regression" message="regression: AssertionError: broken">AssertionError: broken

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
  File &quot;/tmp/stored/b/pytorch/test/test_stored.py&quot;, line 29, in test_e_breaks</failure></testcase>
<testcase classname="torchgate" name="problem 1"><error type="incomplete" message="test_green.py ran 9 tests before and runs 2 now (gone: test_green.py::test_0); if the loss is expected, accept it: torchgate add lost/nightly --fact blas=mkl --write"/></testcase>
</testsuite>
</testsuites>
