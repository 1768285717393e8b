"""The history: the outcomes of many nights in one SQLite file, and what they say of a test.

Start with `marks` and `timeline`. A *mark* is one character for what a test did on one night. A
*timeline* is a test's marks over the nights of one *series*, which is one suite on one family of
machines. It says whether the test is passing, failing or flaky, and since when.

Each test has a fixed position in its file, its *slot*. So all results of a file in one run are
stored as one string of marks, and a million results take little room. `schema.sql` has the tables.

- Writing: `intake` chooses the runs, and `writer` stores them, within a `database` transaction.
- Reading: `reader` gives the runs and their `series` back, and `file_marks` the timelines.
- Answers: `overview` sorts all timelines by their `trends` and `causes`, and adds the `rates` and
  the `file_changes`. `past_of_test` is about one test, and `run_timelines` about one run's results.
"""
