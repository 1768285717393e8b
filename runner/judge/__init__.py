"""From raw attempts and the table to statuses, findings and a verdict."""
