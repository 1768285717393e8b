"""Stands in for the module of that name in setuptools."""
