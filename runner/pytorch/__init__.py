"""What is under test: the checkout, the interpreter, its devices, and the suites."""
