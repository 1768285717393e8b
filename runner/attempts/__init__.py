"""What a file needs next: its attempts so far, and the retries that they call for."""
