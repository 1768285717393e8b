"""What the table should say, given some evidence: `add`, `prune`, and the guard on their edits."""
