"""What the commands must answer, from what really happened and with no code of torchgate."""
