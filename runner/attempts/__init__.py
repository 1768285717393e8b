"""What a file needs next: its attempts so far, and the retries that they call for.

Start with `ledger`. It enters each finished launch in the file's `account`. From the account,
`stages` finds the file's next step, and `tasks` turns that step into orders for a launch.

- What is to be run, and when does it stop early? `job` and `failure_limit`
- Which results get another attempt, and in which order? `retries` and `retry_order`
- Can other workers have caused a failure? `lacks`
- The parts of an account: `roster`, `own_result`, `launches`, `processes`, `rooms` and `streak`
"""
