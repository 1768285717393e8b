"""Which lines of the table the evidence shows to be fixed.

`prune` acts on these decisions, and a report's advice on an XPASS comes from them too.
"""
