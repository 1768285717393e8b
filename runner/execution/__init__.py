"""Running tests: the plan, the rounds, the workers and their supervisor."""
