"""A measure of the oracle: plant one-line faults in a copy of the source, and see which it finds.

faults.py    Every fault that can be planted, in an order that a seed decides.
witness.py   Asks the unit and engine tests whether a fault can turn a verdict or an edit.
trials.py    Plants one fault, and runs the witness and the oracle on it.
"""
