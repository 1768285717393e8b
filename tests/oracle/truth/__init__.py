"""What the commands must answer, worked out from the docs' rules with no code of torchgate."""
