"""How many tests each file is known to run, by which a loss of tests is noticed."""
