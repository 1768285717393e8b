"""The direction of `prune`: which lines of the table the evidence shows to be fixed.

A report's advice on an XPASS comes from the same decisions.
"""
