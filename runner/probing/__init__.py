"""Running what is switched off, several times, to see what is fixed. This is the work of `probe`.

For the table's entries, `jobs` says which tests run in which suite, and `states` what came of each.

For PyTorch's own skip decorators, `decorator_sites` finds them in the source, and `decorators` runs
their tests from a copy that lacks them.
"""
