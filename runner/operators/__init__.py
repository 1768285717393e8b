"""Operators: results by operator and dtype, and the kernels that each test calls."""
