"""One module or package for each command.

Each has a frozen dataclass `Options`, from whose annotations the parser is built, an `EXAMPLE` for
its help, and a function `main(options, stop)` that returns the exit status. A module is imported
only when it is needed.
"""

COMMANDS = {
    "run": "run suites, judge them by the table, and report",
    "report": "merge runs or plain JUnit, and judge them by today's table",
    "plan": "split suites into shards, and print the CI matrix",
    "repro": "rerun one result as CI ran it",
    "check": "validate the table, and find stale entries",
    "explain": "say which entry applies to a test",
    "expr": "print a plain -k for use without torchgate",
    "import": "write entries from another team's format",
    "add": "write entries for a run's regressions",
    "probe": "run what is switched off, repeatedly",
    "prune": "remove the entries that are fixed",
    "ops": "show support by operator and dtype",
    "parity": "show what passes on a reference platform and not here",
    "history": "keep the outcomes of many nights, and ask them",
    "history add": "record runs in the history",
    "history show": "show one test's past, or what has moved",
}
