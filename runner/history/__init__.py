"""The history: the outcomes of many nights in one SQLite file, and what they say of a test.

`writer` stores each result as one of the `marks`, and `reader` gives the nights back in `series`.
A `timeline` is one test's marks in one series, and says what the test does. The `overview` sorts
all timelines by their `trends` and `causes`, and adds the `rates` and the `file_changes`.
"""
