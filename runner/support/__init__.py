"""Plumbing that knows nothing of PyTorch: files, text, the console, processes and errors."""
