"""Carrying out a job from start to end, anew, with `--resume` or with `--rerun`.

Start with `execute`, which joins the ledger, the queue and the launcher.

- Making a job: `gate` for `run`, and `listing` for the tests' names. `inventories` and
  `kernel_jobs` spare it the files that have none of the wanted tests.
- May this command add to a stored run? `run_identity`
- `--resume`: `resumption` chooses the folders, and `resume` reads one of them again.
- `--rerun`: `rerun` finds what is owed, and `joined_run` adds the new attempts to the old.
- `replaced` keeps the folder's previous run until the new one has been compared with it.
"""
