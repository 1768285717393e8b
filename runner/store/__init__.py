"""What is kept on disk: the run folder, and the readers of all that tests leave behind.

Start with `folder`, which has the run folder's format. `results_file`, `page` and `plans` have
single files, and `discovery` finds the runs under the paths that a user names.

pytest's results come in two ways: from the plugin's `journal`, and from `junit`. Both go through
`outcomes`, which turns what pytest says of a test into an attempt. `plain_junit` makes runs of the
JUnit files that other tools have written.

`upgrades` reads what earlier releases stored.
"""
