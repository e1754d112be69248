"""Finds what must be evaluated between two commits. It runs no user code."""
