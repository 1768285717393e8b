<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="14" failures="0" errors="0" skipped="2">
<testsuite name="nightly (2 runs)" tests="14" failures="0" errors="0" skipped="2">
<testcase classname="nightly.test_stored.py" name="test_a_tells" file="test_stored.py" time="0.046"/>
<testcase classname="nightly.test_stored.py" name="test_b_listed" file="test_stored.py" time="0.022"><skipped type="xfail" message="xfail: ValueError: listed\n\nTraceback (most recent call last):\n  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 361, in from_call\n  File &quot;/opt/python/venv/lib/python3.11/site-packages/_pytest/runner.py&quot;, line 250, in &lt;lambda&gt;\n  File &quot;/opt/python/venv/lib/python3.11/site-..."></skipped></testcase>
<testcase classname="nightly.test_stored.py" name="test_c_hangs" file="test_stored.py" time="0"><skipped type="deselected" message="deselected (skiplists/table.yaml:14)"></skipped></testcase>
<testcase classname="nightly.test_stored.py" name="test_d_flaky" file="test_stored.py" time="0.01"/>
<testcase classname="nightly.test_stored.py" name="test_e_breaks" file="test_stored.py" time="0.001"/>
<testcase classname="nightly.test_green.py" name="test_0" file="test_green.py" time="0.035"/>
<testcase classname="nightly.test_green.py" name="test_1" file="test_green.py" time="0.001"/>
<testcase classname="nightly.test_green.py" name="test_2" file="test_green.py" time="0.001"/>
<testcase classname="nightly.test_green.py" name="test_3" file="test_green.py" time="0.001"/>
<testcase classname="nightly.test_green.py" name="test_4" file="test_green.py" time="0.013"/>
<testcase classname="nightly.test_green.py" name="test_5" file="test_green.py" time="0.001"/>
<testcase classname="nightly.test_green.py" name="test_6" file="test_green.py" time="0.001"/>
<testcase classname="nightly.test_green.py" name="test_7" file="test_green.py" time="0.001"/>
<testcase classname="nightly.test_green.py" name="test_8" file="test_green.py" time="0.013"/>
</testsuite>
</testsuites>
