"""A vendor's own noxfile: torchgate's sessions, with the table kept in ci/skiplists."""

from runner.sessions import add_sessions

add_sessions(skiplists="ci/skiplists", run_options=["--timeout", "30m"])
