"""How test files are launched, and how their end is read."""
