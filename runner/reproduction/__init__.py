"""Running one result of a stored run again, as it ran there. This is the work of `repro`.

`recorded_result` finds the result, and the tests that ran before it. `job` makes the job that runs
it here, and says how this machine differs. `outcome` says what came of it.

`bisection` finds the earlier tests that make a test fail, and `direct_command` starts the test's
process alone, as for a debugger.
"""
