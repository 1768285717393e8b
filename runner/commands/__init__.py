"""One module or package for each command, with its options and its steps.

Each has a function `main(options, stop)` that returns the exit status, and an `EXAMPLE` for its
help. The type of `options` is a frozen dataclass, from whose annotations the parser is built. A
module is imported only when it is needed.

Start with `expr`, the shortest, and then `run`. What several commands share is in `options` and
`steps`. The work itself is done in the folders below this one.
"""

COMMANDS = {
    "run": "run suites, judge the results by the table, and report",
    "report": "merge runs or plain JUnit, and judge them by today's table",
    "plan": "split suites into shards, and print the CI matrix",
    "repro": "run one test again, as it ran in CI",
    "check": "validate the table, and find stale entries",
    "explain": "say which entry applies to a test",
    "expr": "print the table's skips as a -k expression for plain pytest",
    "import": "write entries from another team's skip list",
    "add": "write entries for a run's failures, and update the counts",
    "probe": "run the tests that are switched off, to see which are fixed",
    "prune": "remove the lines whose tests are fixed",
    "ops": "show support by operator and dtype",
    "parity": "show what passes on a reference platform and not here",
    "history": "keep the outcomes of many nights, and look things up in them",
    "history add": "record runs in the history",
    "history show": "show one test's past, or what has changed lately",
}
