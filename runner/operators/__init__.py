"""Results by operator and dtype."""
