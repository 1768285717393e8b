"""The things that every stage speaks of: test ids, selectors, facts and records.

The plugin imports `ids`, `selectors` and `shortcuts` inside the test processes. So those modules
must run on Python 3.9, and use only the standard library.
"""
